"""What networks are scored on: rows, environments and sequences."""
