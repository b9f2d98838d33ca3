# Our best search for one shared weight on swing-up. It uses no gradients.
environment:
  id: swingup

agnostic:
  # Many values, since a network may fail between those that it was scored at.
  weight_values:
    [-1.9, -1.65, -1.4, -1.15, -0.9, -0.7, -0.5, -0.3, 0.3, 0.5, 0.7, 0.9, 1.15, 1.4, 1.65, 1.9]
  weight_jitter: 0.2
  num_trials: 2

evolution:
  # Most populations never learn to balance, so several try before they meet.
  islands: 6
  migration_interval: 448
  migration_lag: 0
  population_size: 192
  activations: [linear, inverse, tanh, step, sine]
  p_initial_connection_enabled: 0.5
  p_initial_split: 0.5
  p_change_activation: 0.25
  p_add_node: 0.25
  p_add_connection: 0.25
  p_complexity_objective: 0.8
  tournament_size: 16
  elite_ratio: 0.2
  cull_ratio: 0.2

run:
  generations: 576
