"""Finding out how the numbers that describe a basket follow from its lines. `explain.py` is the way in."""
