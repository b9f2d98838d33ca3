# Gaier and Ha's (2019) weight-agnostic search on the walker. Needs the extra `box2d`, and days:
# Box2D's physics takes nearly all of the time.
environment:
  id: BipedalWalker-v3  # The paper used v2, which Gymnasium has retired.
  standardise: false

agnostic:
  weight_values: [-2, -1, -0.5, 0.5, 1, 2]
  num_trials: 4

evolution:
  population_size: 480
  p_initial_connection_enabled: 0.25
  p_change_activation: 0.5
  p_add_node: 0.25
  p_add_connection: 0.25
  p_complexity_objective: 0.8
  tournament_size: 32  # Twice the paper's figure, which is what its code does.
  elite_ratio: 0.2
  cull_ratio: 0.2

run:
  generations: 2048
  confirmation_trials: 16
