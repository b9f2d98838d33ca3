# A blind search with no weight transport and no hints, at the size of Rieke's network for feedback
# alignment.
data:
  name: mnist
  size: 16
  deskew: true

training:
  learning_rule: direct_feedback_alignment
  optimizer: adam
  lr: 0.005
  lr_schedule: linear
  batch_size: 256
  num_epochs: 1  # Each generation goes on from its parents' weights.
  evaluation_period: last_epoch

evolution:
  guided: false
  max_connections: 1767
  population_size: 32
  p_initial_connection_enabled: 0.55
  p_initial_split: 0.015
  activations: [relu, abs]
  biases: evolved
  p_add_connection: 0.65
  p_add_node: 0.01
  p_remove_connection: 0.33
  num_mutations_per_generation: 4
  inherit_weights: true
  p_complexity_objective: 0
  tournament_size: 16
  elite_ratio: 0.05

run:
  generations: 1000
