"""Sequences in a file of their own, or in Python lists. A release respells only the sequences that change."""
