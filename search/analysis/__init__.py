"""What is done with a finished network: tuning it, and setting it against controls."""
