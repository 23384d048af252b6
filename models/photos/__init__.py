"""Reading photographs: pretrained detectors, and the colours of what they find."""
