"""What networks are scored on: rows, sequences of tasks, and what any environment offers."""
