# The default for images that come as arrays. See docs/signals.md.
data:
  validation_fraction: null

augmentation:
  num_rows: 40000
  distortion: 0.6

training:
  lr: 0.01
  weight_decay: 0.01
  batch_size: 64
  num_epochs: 1
  min_steps: 300
  evaluation_period: validation
  size_cost: 0.00055

evolution:
  guided: true
  scan: true
  max_connections: 1000
  first_excess: 2.5
  hinted_rows: 2048
  num_sizes: 2
  population_size: 2

run:
  generations: 64
  budget: 200
