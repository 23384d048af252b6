"""What all dialog models share."""
