"""The HTML report: executed notebooks, their claims and their provenance. It knows no study."""
