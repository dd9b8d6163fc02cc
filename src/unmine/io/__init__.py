"""Datasets: reading the user's data, and writing it back with edits applied."""
