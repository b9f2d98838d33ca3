# Rieke's (2020) search for networks that learn MNIST by the rule hebbian.
data:
  name: mnist
  size: 16
  deskew: true
  validation_fraction: 0  # He trains on all 60,000 rows and selects on the training loss.

training:
  learning_rule: hebbian
  optimizer: adam
  lr: 0.01
  batch_size: 256
  num_epochs: 5
  evaluation_period: last_epoch

evolution:
  guided: false
  population_size: 180
  p_initial_connection_enabled: 0.05
  p_initial_split: 0.5
  activations: [relu]
  p_add_connection: 0.8
  p_add_node: 0.2
  connect_to_outputs: false
  num_mutations_per_generation: 5
  inherit_weights: false
  p_complexity_objective: 0.2
  tournament_size: 32
  elite_ratio: 0.2
  cull_ratio: 0.2

run:
  generations: 4096
