"""What the tables of the TextWorld Commonsense part say, in numbers, verdicts and figures."""
