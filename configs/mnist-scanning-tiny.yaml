# Scanning neurons on MNIST's raw pixels for an ATmega328P: 6 kB of flash, and its 2 kB of RAM.
data:
  name: mnist
  size: 28
  deskew: false
  validation_fraction: 0

augmentation:
  num_rows: 170000
  distortion: 0.5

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
  max_bytes: 6144
  max_memory: 1750
  first_size_factor: 3.5
  pruning: 0.025
  hinted_rows: 8192
  num_sizes: 1
  population_size: 2

run:
  generations: 90
  time_limit: 1200
