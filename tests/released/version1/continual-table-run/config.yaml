seed: 0
data:
  task: null
  test_fraction: 0.2
  validation_fraction: 0.1
  split_seed: 0
  standardise: null
  name: spiky.csv
  root: null
  size: 16
  deskew: true
  target: null
  ignore: []
  decimal: null
continual:
  ewc_lambda: 15.0
  lr: 0.1
  momentum: 0.0
  batch_size: 20
  num_epochs: 60
  fisher_rows: 200
  split: validation
tasks:
  kind: permuted
  num_tasks: 2
  percent: 100.0
  classes_per_task: 2
  datasets: []
network:
  file: null
  hidden:
  - 4
  activation: relu
evolution:
  population_size: 64
  guided: false
  max_connections: null
  activations:
  - relu
  biases: none
  inherit_weights: false
  num_sizes: 7
  path_length: null
  linear_start: false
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
  workers: null
  engine: auto
  use_cuda: false
  gpus_per_worker: null
  address: null
  worker_timeout: null
  wait_limit: 600.0
  generations: 100
  time_limit: null
  confirmation_trials: 100
  baseline: false
  tensorboard: false
  start_from: []
