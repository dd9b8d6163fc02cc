"""Choosing the container and the layout for one input. `io/read.py` is the way in."""
