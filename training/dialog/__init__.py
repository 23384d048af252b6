"""Corpora, scoring and commands for any dialog model."""
