"""Job files: any options, in TOML. `unmine --help` imports this package, so it must import nothing heavy."""
