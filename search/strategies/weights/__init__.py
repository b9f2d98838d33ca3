"""Evolving wiring and weights together."""
