"""The way from a user's rows to a network's inputs, which the network carries with it."""
