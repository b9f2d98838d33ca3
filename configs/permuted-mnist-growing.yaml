# permuted-mnist.yaml from 784-20-20-10, which grows when a task needs it. For `wann continual`.
data:
  name: mnist
  size: 28
  deskew: false
  validation_fraction: 0.02  # The Fisher needs few rows, and one epoch needs all it can get.

tasks:
  kind: permuted
  num_tasks: 10

network:
  hidden: [20, 20]

continual:
  ewc_lambda: 15
  lr: 0.1
  batch_size: 100
  num_epochs: 1
  fisher_rows: 200

growth:
  accuracy_threshold: 0.9  # On the new task's validation rows.
  scale_factor: 2
  max_connections: 1000000
