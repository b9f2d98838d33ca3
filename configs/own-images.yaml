# The default for images that come as arrays. See docs/signals.md.
data:
  validation_fraction: null

augmentation:
  num_rows: 80000
  distortion: 1.0

training:
  lr: 0.01
  weight_decay: 0.1
  batch_size: 64
  num_epochs: 1
  min_steps: 300
  evaluation_period: last_epoch

evolution:
  guided: true
  scan: true
  activations: [relu, abs]
  max_connections: 1000
  first_size_factor: 2.5
  hinted_rows: 2048
  num_sizes: 2
  population_size: 2

run:
  generations: 32
  budget: 200
