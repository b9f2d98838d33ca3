# The default for a Gymnasium environment, whose episodes are slow: wiring and weights evolve.
environment:
  id: LunarLander-v3
  fused: true

own_weights:
  num_trials: 3

evolution:
  population_size: 32
  num_lineages: 2

run:
  generations: 1000000
  time_limit: 300
