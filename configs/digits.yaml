# The default search: guided, on scikit-learn's 8x8 digits, offline and in under a minute.
data:
  name: digits
  validation_fraction: 0  # With so few rows, training on all of them does better.

training:
  learning_rule: backprop
  optimizer: adam
  lr: 0.03
  lr_schedule: linear
  weight_decay: 0.02
  batch_size: 128
  num_epochs: 20
  evaluation_period: last_epoch

evolution:
  guided: true
  max_connections: 640
  num_sizes: 5
  population_size: 10

run:
  generations: 70
