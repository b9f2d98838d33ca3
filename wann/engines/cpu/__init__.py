"""The fused engine: Numba kernels whose cost is proportional to a network's connections.

Activities are a table of rows, one per neuron, each a vector with a sample in every lane. A neuron
is then one multiply-add of whole vectors per connection, accumulated in registers.
"""
