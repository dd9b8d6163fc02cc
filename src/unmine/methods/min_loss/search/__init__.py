"""Simulated annealing over the reduced model."""
