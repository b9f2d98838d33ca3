# Ten permutations of MNIST at 16x16 with one head, so that no task is given at test time. For
# `wann continual`.
data:
  name: mnist
  standardise: true

tasks:
  kind: permuted
  num_tasks: 10

network:
  hidden: [1200]

continual:
  scenario: domain
  ewc_lambda: 3
  lr: 0.1
  batch_size: 100
  num_epochs: 2
  fisher_rows: 6000
