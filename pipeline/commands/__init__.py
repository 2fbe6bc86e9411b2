"""One file for each `digits` command. Its `run` takes the arguments that cli.py declares."""
