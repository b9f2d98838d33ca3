# Our most accurate search on MNIST, at 300, 600 and 1,200 connections.
data:
  name: mnist
  size: 16
  deskew: true
  validation_fraction: 0

augmentation:
  num_rows: 480000
  distortion: 0.5

training:
  lr: 0.03
  weight_decay: 0.01
  batch_size: 1024
  num_epochs: 1
  evaluation_period: last_epoch

evolution:
  guided: true
  grow: true
  max_connections: 1200
  hinted_rows: 4096
  num_sizes: 3
  population_size: 3

run:
  generations: 900
  time_limit: 600
