"""Columns that follow from the lines, and so must follow the edits."""
