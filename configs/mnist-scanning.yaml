# Scanning neurons on MNIST's raw 28x28 pixels, with at most 1,000 weights.
data:
  name: mnist
  size: 28
  deskew: false
  validation_fraction: 0

augmentation:
  num_rows: 170000
  distortion: 0.6

training:
  lr: 0.01
  weight_decay: 0.025
  batch_size: 128
  num_epochs: 1
  evaluation_period: last_epoch

evolution:
  guided: true
  scan: true
  activations: [relu, abs]
  max_connections: 1000
  first_size_factor: 3
  pruning: 0.025
  hinted_rows: 8192
  num_sizes: 1
  population_size: 2

run:
  generations: 64
  time_limit: 1200
