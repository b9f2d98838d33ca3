"""The ways to score a network, and the figures that are reported for one."""
