# The default for an environment that runs inside the kernels: wiring and weights evolve.
environment:
  id: swingup
  fused: true

own_weights:
  num_trials: 32
  more_trials_every: 400

evolution:
  population_size: 256
  num_lineages: 7

run:
  generations: 1000000
  budget: 90
