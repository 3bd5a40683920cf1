"""Policies that read demonstrations and then act."""
