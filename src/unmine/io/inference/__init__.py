"""Telling how a file is laid out, and stopping where that is not plain."""
