# Gaier and Ha's (2019) weight-agnostic search on MNIST.
data:
  name: mnist
  size: 16
  deskew: true
  validation_fraction: 0

agnostic:
  weight_values: [-2, -1, -0.5, 0.5, 1, 2]
  num_samples: 1000

evolution:
  guided: false
  population_size: 960
  p_initial_connection_enabled: 0.05
  p_change_activation: 0.5
  p_add_node: 0.25
  p_add_connection: 0.25
  p_complexity_objective: 0.8
  tournament_size: 64  # Twice the paper's figure, which is what its code does.
  elite_ratio: 0.2
  cull_ratio: 0.2

run:
  generations: 4096
