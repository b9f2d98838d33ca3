"""Networks as files: ours with their migrations, and those of other programs."""
