"""A search from start to finish: the driver, its checkpoint and its folder."""
