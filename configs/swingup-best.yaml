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
  islands: 4  # Some populations never learn to balance, so several try before they meet.
  migration_interval: 512
  migration_lag: 0
  population_size: 96
  activations: [linear, inverse, tanh, step, sine]
  p_initial_connection_enabled: 0.5
  p_initial_split: 0.5
  p_change_activation: 0.5
  p_add_node: 0.25
  p_add_connection: 0.25
  p_remove_connection: 0.3  # With this, networks stay small without much pressure on their size.
  p_complexity_objective: 0.3
  tournament_size: 24
  elite_ratio: 0.1
  cull_ratio: 0.2

run:
  generations: 1536
