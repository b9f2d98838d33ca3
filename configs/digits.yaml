# The default search: scikit-learn's 8x8 digits, offline and in well under a minute.
data:
  name: digits
  validation_fraction: 0  # With so few rows, training on all of them does better.

training:
  learning_rule: backprop
  optimizer: adam
  lr: 0.03
  batch_size: 128
  num_epochs: 40
  evaluation_period: last_epoch

evolution:
  population_size: 64
  p_initial_connection_enabled: 0.5
  p_initial_split: 0.1
  biases: all
  num_mutations_per_generation: 5
  p_complexity_objective: 0.2

run:
  generations: 80
