"""`min-loss` for paths. docs/paths.md explains each step."""
