"""A named pool that outlives the script that made it."""
