"""Networks, input encoding, the bundle format and the ONNX Runtime step functions."""
