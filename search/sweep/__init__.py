"""Many searches side by side, over seeds and settings."""
