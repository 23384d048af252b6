"""Generating dialogs, and training and scoring CAM-MAC on them."""
