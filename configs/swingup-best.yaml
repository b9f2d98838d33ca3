# Our best search for one shared weight on swing-up. It uses no gradients.
environment:
  id: swingup

agnostic:
  weight_values: [-2, -1, -0.5, 0.5, 1, 2]
  weight_jitter: 0.5  # Each generation scales each value by up to half an octave either way.
  num_trials: 3

evolution:
  islands: 8
  population_size: 48
  p_initial_connection_enabled: 0.5
  p_change_activation: 0.5
  p_add_node: 0.25
  p_add_connection: 0.25
  p_complexity_objective: 0.8
  tournament_size: 8
  elite_ratio: 0.2
  cull_ratio: 0.2

run:
  generations: 1536
