"""Winning back lost itemsets by adding or moving lines, one item at a time."""
