"""Functions that are written once, in NumPy's terms, and traced for every engine and exporter."""
