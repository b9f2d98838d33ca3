"""Engines do the arithmetic. They draw no random numbers, and keep one contract."""
