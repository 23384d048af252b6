"""Programs to run from the repository's root, with `python -m`."""
