# MNIST as five tasks of two new digits each, with no task given at test time and no row kept. The
# seed chooses the order of the digits. For `wann continual`.
data:
  name: mnist
  size: 28
  deskew: false

tasks:
  kind: split
  classes_per_task: 2
  shuffle_classes: true

continual:
  scenario: class

network:  # For --bounds, and for continual.method=ewc.
  hidden: [400, 400]
