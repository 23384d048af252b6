"""Training and scoring CAM-MAC, on generated CLEVR dialogs or on recorded ones."""
