# Our most accurate search on Fashion-MNIST, from its raw 28x28 pixels, at 2,000 and 4,000 connections.
data:
  name: fashion-mnist
  size: 28
  deskew: false
  validation_fraction: 0

augmentation:
  num_rows: 170000
  distortion: 0.3

training:
  lr: 0.015
  weight_decay: 0.02
  batch_size: 512
  num_epochs: 1
  evaluation_period: last_epoch

evolution:
  guided: true
  grow: true
  max_connections: 4000
  hinted_rows: 2048
  num_sizes: 2
  population_size: 2

run:
  generations: 300
