seed: 0
environment:
  id: swingup
  arguments:
    max_steps: 200
  step_limit: 10000
  step_timeout: 60.0
agnostic:
  weight_values:
  - -2.0
  - -1.0
  - -0.5
  - 0.5
  - 1.0
  - 2.0
  weight_jitter: 0.0
  num_samples: 1000
  split: train
  num_trials: 3
evolution:
  population_size: 12
  guided: false
  max_connections: null
  activations:
  - linear
  - step
  - sine
  - gaussian
  - tanh
  - sigmoid
  - inverse
  - abs
  - relu
  - cosine
  biases: evolved
  inherit_weights: false
  num_sizes: 7
  path_length: null
  linear_start: false
  p_initial_connection_enabled: 0.5
  p_initial_split: 0.0
  p_add_connection: 0.25
  p_add_node: 0.25
  p_change_activation: 0.5
  connect_to_outputs: true
  num_mutations_per_generation: 1
  p_complexity_objective: 0.8
  tournament_size: 16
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
  generations: 4
  time_limit: null
  confirmation_trials: 5
  baseline: false
  tensorboard: false
  start_from: []
