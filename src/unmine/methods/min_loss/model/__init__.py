"""The part of a problem that edits can change, in the form that the search needs."""
