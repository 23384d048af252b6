"""Corpora, generators, training, evaluation and export."""
