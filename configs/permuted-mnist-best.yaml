# Permuted MNIST with just under a million weights, all ten heads counted. For `wann continual`.
# These settings were chosen on validation rows and on other permutations than the default seed's.
data:
  name: mnist
  size: 28
  deskew: false
  standardise: true

tasks:
  kind: permuted
  num_tasks: 10

network:
  hidden: [1120]

continual:
  ewc_lambda: 3
  lr: 0.1
  batch_size: 100
  num_epochs: 4
  fisher_rows: 6000
