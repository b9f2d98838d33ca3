"""Ways to breed networks from their scores. They never evaluate."""
