"""The streaming endpoint: what a frame means, and the socket that carries it."""
