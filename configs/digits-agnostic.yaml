# A weight-agnostic search on scikit-learn's digits, offline.
data:
  name: digits
  validation_fraction: 0

agnostic:
  weight_values: [-2, -1, -0.5, 0.5, 1, 2]
  num_samples: 500

evolution:
  guided: false
  population_size: 480
  p_initial_connection_enabled: 0.05
  p_change_activation: 0.5
  p_add_node: 0.25
  p_add_connection: 0.25
  p_complexity_objective: 0.8
  tournament_size: 32
  elite_ratio: 0.2
  cull_ratio: 0.2

run:
  generations: 1024
