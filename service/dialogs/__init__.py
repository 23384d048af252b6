"""Dialogs: a stored log of changes, and a cache of the states that they lead to."""
