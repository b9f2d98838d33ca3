# Guided search on MNIST: a front of trained networks from 75 to 1,200 connections.
data:
  name: mnist
  size: 16
  deskew: true

training:
  learning_rule: backprop
  optimizer: adam
  lr: 0.03
  lr_schedule: linear
  weight_decay: 0.02
  batch_size: 256
  num_epochs: 2  # Each generation goes on from its parents' weights.
  min_steps: 400  # No effect on MNIST. With --data digits, two epochs would be ten steps.
  evaluation_period: last_epoch

evolution:
  guided: true
  max_connections: 1200
  num_sizes: 9
  population_size: 18
  inherit_weights: true
  activations: [relu, abs, tanh, sine, gaussian]

run:
  generations: 250
