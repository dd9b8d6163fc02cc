"""Frequent, closed and maximal itemsets, their borders, and association rules."""
