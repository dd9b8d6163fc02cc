"""Measuring a release against its original: secrets, side effects and edits."""
