# The default for signals: arrays of cases, or windows of a recording. See docs/signals.md.
data:
  validation_fraction: null

augmentation:
  num_rows: 100000

training:
  lr: 0.025
  weight_decay: 0.01
  batch_size: 64
  num_epochs: 1
  min_steps: 300
  evaluation_period: validation
  size_cost: 0.00055

evolution:
  guided: true
  scan: true
  activations: [relu, abs, sigmoid]
  max_connections: 1000
  first_size_factor: 2.8
  pruning: 0.06
  hinted_rows: 1024
  num_sizes: 4
  population_size: 4

run:
  generations: 24
  budget: 150
