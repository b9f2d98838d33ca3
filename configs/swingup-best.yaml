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
  # A population soon settles on one way to swing up, so several try before they meet.
  islands: 8
  migration_interval: 192
  population_size: 48
  activations: [linear, inverse, tanh, step, sine]  # All but step treat left and right alike.
  p_initial_connection_enabled: 0.5
  p_initial_split: 0.5
  p_change_activation: 0.25
  p_add_node: 0.25
  p_add_connection: 0.25
  p_complexity_objective: 0.6
  tournament_size: 8
  elite_ratio: 0.2
  cull_ratio: 0.2

run:
  generations: 1024
