# The default for a Gymnasium environment, whose episodes are slow: wiring and weights evolve.
environment:
  id: LunarLander-v3
  fused: true

own_weights:
  num_trials: 1

evolution:
  population_size: 40
  num_lineages: 2
  noisy_rewards: true

run:
  generations: 1000000
  budget: 450
