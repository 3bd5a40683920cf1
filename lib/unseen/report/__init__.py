"""Plots, claims and the site."""
