# A fixed ladder without a teacher: the default for a table with a scoring or loss of your own.
data:
  validation_fraction: 0

training:
  lr: 0.03
  weight_decay: 0.05
  batch_size: 128
  num_epochs: 2
  min_steps: 150
  evaluation_period: validation  # Without that split, the training rows after training.
  direct_cost: 1
  hidden_cost: 2

evolution:
  guided: true
  num_sizes: 7
  population_size: 14

run:
  generations: 70
