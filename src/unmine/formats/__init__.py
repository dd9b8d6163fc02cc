"""One module a file shape: read it to baskets, and write the original back with edits applied."""
