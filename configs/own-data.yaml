# The default for a file of your own. On few rows the costs keep networks simple; on many they fade.
data:
  validation_fraction: 0

training:
  lr: 0.03
  weight_decay: 0.05
  batch_size: 128
  num_epochs: 2
  min_steps: 150
  evaluation_period: validation  # Without that split, the training rows after training.
  direct_cost: 0.5
  hidden_cost: 4

evolution:
  guided: true
  linear_start: true
  num_sizes: 10
  population_size: 20

run:
  generations: 70
