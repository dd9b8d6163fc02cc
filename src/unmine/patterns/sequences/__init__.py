"""Paths: counting them, mining them and listing them."""
