"""Secrets as users write them: their syntax, their items' names, and the files that hold them."""
