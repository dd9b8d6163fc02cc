"""Counting, itemsets, rules and borders, on compiled kernels."""
