"""The readable definition of every scoring: masked layers and autograd."""
