"""Lower bounds on side effects, and exact solving of small models."""
