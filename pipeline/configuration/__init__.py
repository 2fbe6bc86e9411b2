"""From params.yaml, conf/ and the command line to checked `Settings`."""
