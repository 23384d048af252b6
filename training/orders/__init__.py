"""Fitting and scoring open-en's commands and descriptions."""
