"""Methods from the literature, by family."""
