"""Charts, and the private HTML report."""
