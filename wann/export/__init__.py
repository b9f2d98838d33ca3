"""A network in a form that stands alone: C, NumPy, equations, ONNX or a torch module."""
