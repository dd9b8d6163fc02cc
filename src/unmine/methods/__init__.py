"""Hiding methods. Each takes a `Problem` and returns `Edits`; it touches no file and prints nothing."""
