# Ten permutations of MNIST with one head and 1.9 million weights, so that no task is given at test
# time. For `wann continual`. The settings were chosen on validation rows, with the seed 11.
data:
  name: mnist
  size: 28
  deskew: false
  standardise: true

tasks:
  kind: permuted
  num_tasks: 10

network:
  hidden: [2400]

continual:
  scenario: domain
  ewc_lambda: 4
  lr: 0.2
  batch_size: 100
  num_epochs: 2
  fisher_rows: 6000
