"""The workbench: a local web page over the public functions."""
