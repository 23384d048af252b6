"""What the models make of a recogniser: its confidences, and the sound of its words."""
