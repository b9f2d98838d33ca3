# The default for a table or arrays of any size. docs/tables.md says how it works.
data:
  validation_fraction: null

augmentation:
  num_rows: 150000

training:
  lr: 0.015
  weight_decay: 0.004
  batch_size: 256
  num_epochs: 1
  min_steps: 150
  evaluation_period: validation
  size_cost: 0.00055

evolution:
  guided: true
  grow: true
  linear_start: true
  hinted_rows: 768
  num_sizes: 8
  population_size: 8

run:
  generations: 1000
  patience: 36
  budget: 150
