# Guided search for Hebbian networks on MNIST, at the size of Rieke's. Oja's rule sets the hidden
# weights, but the hints that choose the wiring use gradients.
data:
  name: mnist
  size: 16
  deskew: true

training:
  learning_rule: hebbian
  optimizer: adam
  lr: 0.03
  lr_schedule: linear
  weight_decay: 0
  batch_size: 256
  num_epochs: 2
  evaluation_period: last_epoch

evolution:
  guided: true
  max_connections: 362
  num_sizes: 3
  population_size: 12
  inherit_weights: true
  activations: [relu, tanh, sine, cosine, gaussian]

run:
  generations: 200
