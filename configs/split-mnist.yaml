# MNIST as five tasks of two digits each, with the task given at test time. For `wann continual`.
data:
  name: mnist
  size: 28
  deskew: false

tasks:
  kind: split
  classes_per_task: 2

network:
  hidden: [100, 100]

continual:
  ewc_lambda: 15
  lr: 0.1
  batch_size: 100
  num_epochs: 1
  fisher_rows: 200
