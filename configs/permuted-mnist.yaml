# Ten permutations of MNIST, learnt by EWC on 784-100-100-10. For `wann continual`.
data:
  name: mnist
  size: 28
  deskew: false
  validation_fraction: 0.02  # The Fisher needs few rows, and one epoch needs all it can get.

tasks:
  kind: permuted
  num_tasks: 10

network:
  hidden: [100, 100]

continual:
  ewc_lambda: 15
  lr: 0.1
  batch_size: 100
  num_epochs: 1
  fisher_rows: 200
