"""Advice that comes with a score: what a network should gain, and what it can lose."""
