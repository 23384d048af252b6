"""A table-top robot's loop, on a recording. See docs/python-client.md."""
