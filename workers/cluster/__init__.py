"""Starting and joining Ray, and its machines' GPUs."""
