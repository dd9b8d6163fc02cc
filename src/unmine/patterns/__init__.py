"""Counting and mining patterns, on compiled kernels."""
