"""A network for use without wann: as a torch module, or an ONNX file."""
