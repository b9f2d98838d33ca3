# A search for topologies that forget little over permutations of digits, offline. Each generation
# meets new permutations. For `wann search`.
data:
  name: digits
  validation_fraction: 0.2
  standardise: true

tasks:
  kind: permuted
  num_tasks: 5

continual:
  ewc_lambda: 50
  lr: 0.2
  momentum: 0.9
  batch_size: 128
  num_epochs: 10

evolution:
  population_size: 48
  # Connections from inputs to outputs would be part of each task's own head, and could not forget.
  p_initial_split: 1
  connect_to_outputs: false
  p_initial_connection_enabled: 0.12
  biases: all
  p_add_connection: 0.9
  p_add_node: 0.1
  num_mutations_per_generation: 12
  p_complexity_objective: 0.2

run:
  generations: 150
