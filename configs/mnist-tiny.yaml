# MNIST for a microcontroller: raw 28x28 pixels, and activations that need no table.
data:
  name: mnist
  size: 28
  deskew: false
  validation_fraction: 0

augmentation:
  num_rows: 170000
  distortion: 0.7

training:
  lr: 0.02
  weight_decay: 0.01
  batch_size: 512
  num_epochs: 1
  evaluation_period: last_epoch

evolution:
  guided: true
  grow: true
  activations: [relu, abs]
  max_connections: 2400  # Within 100,000 cycles of an AVR.
  max_bytes: 8000
  hinted_rows: 2048
  num_sizes: 2
  population_size: 2

run:
  generations: 300
