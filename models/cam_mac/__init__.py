"""CAM-MAC as published, for a vocabulary that training fixes."""
