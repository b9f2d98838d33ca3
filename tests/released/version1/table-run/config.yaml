seed: 0
data:
  task: null
  test_fraction: 0.2
  validation_fraction: 0.0
  split_seed: 0
  standardise: null
  name: plants.csv
  root: null
  size: 16
  deskew: true
  target: kind
  ignore:
  - id
  decimal: null
training:
  direct_cost: 0.1
  hidden_cost: 4.0
  learning_rule: backprop
  optimizer: adam
  lr: 0.03
  lr_schedule: linear
  weight_decay: 0.6
  batch_size: 128
  num_epochs: 2
  min_steps: 150
  evaluation_period: validation
  shuffle: true
evolution:
  population_size: 4
  guided: true
  max_connections: 16
  activations:
  - relu
  - abs
  - tanh
  - sine
  - gaussian
  biases: evolved
  inherit_weights: true
  num_sizes: 10
  path_length: null
  linear_start: true
  p_initial_connection_enabled: 0.05
  p_initial_split: 0.5
  p_add_connection: 0.8
  p_add_node: 0.2
  p_change_activation: 0.0
  connect_to_outputs: true
  num_mutations_per_generation: 1
  p_complexity_objective: 0.8
  tournament_size: 8
  elite_ratio: 0.2
  cull_ratio: 0.2
tuning:
  num_epochs: 50
  lr: 0.03
  batch_size: 256
  generations: 500
  population_size: 64
  num_trials: 32
  sigma: 0.3
run:
  workers: 0
  engine: auto
  use_cuda: false
  gpus_per_worker: null
  address: null
  worker_timeout: null
  wait_limit: 600.0
  generations: 3
  time_limit: null
  confirmation_trials: 100
  baseline: false
  tensorboard: false
  start_from: []
