"""CAM-MAC: questions about a scene that lean on earlier turns."""
