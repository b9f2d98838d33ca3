"""Pictures of networks, and HTML pages on runs."""
