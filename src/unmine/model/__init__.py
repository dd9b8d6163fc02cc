"""The data that every other layer shares. It imports nothing above it."""
