# What `wann init` writes beside each key, in this order.
seed: Decides every random draw but the data's split.
data:
  name: A file, an IDX folder, digits, mnist or fashion-mnist.
  target: The column or array to predict, or a list of columns of amounts.
  ignore: Columns that are not features, such as [id].
  task: classification or regression. With null, the target decides.
  test: A file with the test split.
  group: A column. Rows that share its value stay in one split.
  time: A column. The latest rows are held out.
  weight: A column that says how much each row counts.
  class_weights: balanced, or a weight for some of the classes.
  merge_case: Classes that differ only in letter case are one.
  columns: "Overrules what a column is, as in {zip: category}."
  gaps: What stands for no value, in place of ?, NA and the like.
  max_categories: Of one column, that get an input. null is up to 100.
  encoding: Of a text file. null is UTF-8.
  dates: day-first or month-first, for a file that leaves it open.
  decimal: point or comma, for a file that leaves it open.
  root: The folder with mnist/ or fashion-mnist/. null is $WANN_DATA.
  size: Images are resized to this many pixels a side.
  deskew: Stand slanted images upright.
  test_fraction: Held out for reports alone, unless there is a test split. May be 0.
  validation_fraction: Of the other rows, for evaluation_period validation.
  split_seed: Decides which rows are held out.
  standardise: To mean 0 and deviation 1. With null, files are and IDX images not.
environment:
  id: swingup, or a Gymnasium id.
  arguments: Passed to gymnasium.make.
  step_limit: An episode that is longer fails its network.
  step_timeout: Seconds that one step may take.
training:
  learning_rule: backprop, feedback_alignment, hebbian or last_layer.
  optimizer: adam, sgd, adadelta or null.
  lr: The learning rate.
  lr_schedule: constant, or linear to fall toward 0 in each training.
  weight_decay: Each step shrinks the weights by this times the rate.
  batch_size: Rows per step.
  num_epochs: Per network and generation.
  min_steps: Epochs are added until there are this many steps.
  evaluation_period: What the reward is measured on, such as last_epoch or validation.
  direct_cost: By how much a connection must lower the loss, summed over the rows.
  hidden_cost: The same for one into or out of a hidden neuron.
  shuffle: A fresh order in every epoch.
agnostic:
  weight_values: Every connection takes each of these in turn.
  weight_jitter: Octaves by which each generation may move a value.
  num_samples: Rows per generation, or null for all.
  split: Where those rows come from.
  num_trials: Episodes per weight, in an environment.
continual:
  ewc_lambda: How firmly earlier tasks are protected.
  lr: The learning rate of SGD.
  momentum: Of SGD.
  batch_size: Rows per step.
  num_epochs: Per task.
  fisher_rows: Held-out rows that give a task's Fisher.
  split: What a search's reward is measured on.
tasks:
  kind: permuted, split or list.
  num_tasks: The first is the data as it is.
  percent: Of the features, shuffled anew for each task.
  classes_per_task: Consecutive classes form a task.
  datasets: A data section for each task.
network:
  file: A saved network, in place of a dense one.
  hidden: The dense layers' widths.
  activation: Of the dense layers.
growth:
  accuracy_threshold: Below this, the task is learnt again by a larger network.
  scale_factor: By which the hidden neurons multiply.
  max_connections: Growth stops here.
evolution:
  guided: Let gradients propose the mutations.
  population_size: Networks per generation.
  max_connections: No larger network is kept. Biases count.
  activations: What hidden neurons draw from.
  biases: none, evolved or, in a blind search, all.
  inherit_weights: Children start from their parent's trained weights.
  num_sizes: Sizes searched at once, each 0.7 of the one above.
  linear_start: Half of the first networks have no hidden neuron.
  path_length: An even length for all paths, or null.
  p_initial_connection_enabled: The chance of each input-output connection at the start.
  p_initial_split: The chance that a new neuron then splits it.
  p_add_connection: These three are the mutations' relative weights.
  p_add_node: Splits a connection.
  p_change_activation: Of a hidden neuron.
  connect_to_outputs: With false, connections are added only into hidden neurons.
  num_mutations_per_generation: Per child.
  p_complexity_objective: The chance that a generation is ranked on reward and size.
  tournament_size: Entrants for each parent.
  elite_ratio: The share that passes unchanged.
  cull_ratio: The share that does not breed.
tuning:
  num_epochs: Of Adam, in `wann tune`.
  lr: It falls to a hundredth of this.
  batch_size: Rows per step.
  generations: Of CMA-ES, in `wann tune`.
  population_size: Weight vectors per generation.
  num_trials: Episodes for each.
  sigma: The first step size.
run:
  generations: The run's total. `wann resume` can raise it.
  time_limit: Seconds for the whole command, or null.
  workers: null is one per core or GPU, and 0 runs without Ray.
  engine: auto, cpu, torch or cuda.
  use_cuda: Score on GPUs.
  gpus_per_worker: Up to 1.
  address: A Ray cluster to join.
  worker_timeout: Seconds for a worker's share. null is automatic.
  wait_limit: Seconds to wait with no worker.
  confirmation_trials: Episodes per weight for a would-be champion.
  start_from: Saved networks or runs to begin with.
  baseline: Also learn the tasks with lambda 0.
  tensorboard: Also log to the run folder's tensorboard/.
