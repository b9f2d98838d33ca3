"""Networks as files, as torch modules and as ONNX."""
