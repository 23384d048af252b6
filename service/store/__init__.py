"""Where dialogs are kept: SQLite for one host, Redis for several."""
