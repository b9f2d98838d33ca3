# A weight-agnostic search in a Gymnasium environment. Put your own id here.
environment:
  id: CartPole-v1

agnostic:
  weight_values: [-2, -1, -0.5, 0.5, 1, 2]
  num_trials: 5

evolution:
  population_size: 48
  p_initial_connection_enabled: 0.5
  p_change_activation: 0.5
  p_add_node: 0.25
  p_add_connection: 0.25
  p_complexity_objective: 0.8
  tournament_size: 12
  elite_ratio: 0.2
  cull_ratio: 0.2

run:
  generations: 30
  confirmation_trials: 20
