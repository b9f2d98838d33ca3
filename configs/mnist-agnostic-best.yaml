# Our best search for one shared weight on MNIST. It uses no gradients.
data:
  name: mnist
  size: 16
  deskew: true

agnostic:
  # A network that works at these also works between and around them, and four cost less than six.
  weight_values: [-1.3, -0.6, 0.6, 1.3]
  num_samples: 8000  # On fewer rows, what one mutation gains is lost in the noise.

evolution:
  guided: false
  max_connections: 1849  # The size of Gaier and Ha's champion.
  population_size: 240
  activations: [linear, inverse, relu, abs, tanh]
  p_initial_connection_enabled: 0.05
  p_change_activation: 0.25
  p_add_node: 0.05  # More neurons make longer paths, which fail at large weights.
  p_add_connection: 0.5
  p_remove_connection: 0.1
  p_complexity_objective: 0.3
  tournament_size: 32
  elite_ratio: 0.05
  cull_ratio: 0.2

run:
  generations: 6000
