"""Evolution that follows the hints in its scores."""
