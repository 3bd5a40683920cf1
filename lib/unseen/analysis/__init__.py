"""Result tables, intervals, verdicts and the plot theme."""
