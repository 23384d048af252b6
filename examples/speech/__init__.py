"""Real speech recognisers in front of Deixis. See docs/recognisers.md."""
