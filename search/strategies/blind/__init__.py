"""The published search: random mutations, and selection on two objectives."""
