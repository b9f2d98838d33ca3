"""Who scores which networks, and what happens when one of them fails."""
