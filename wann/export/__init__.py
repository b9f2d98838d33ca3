"""A network as text that stands alone: C, a NumPy module, or equations."""
