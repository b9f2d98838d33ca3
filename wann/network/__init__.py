"""The network, its graph, and the plan by which it is computed."""
