# The default for a file with fewer than 2,000 training rows. The costs keep networks simple.
data:
  validation_fraction: 0

training:
  lr: 0.03
  weight_decay: 0.6
  batch_size: 128
  num_epochs: 2
  min_steps: 150
  evaluation_period: validation  # Without that split, the training rows after training.
  direct_cost: 0.1
  hidden_cost: 4

evolution:
  guided: true
  linear_start: true
  num_sizes: 10
  population_size: 20

run:
  generations: 70
