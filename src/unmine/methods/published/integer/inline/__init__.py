"""Inline: remove the fewest items that hide the secrets and keep the revised positive border frequent."""
