# The default for an environment if shared weights are asked for: a blind search.
environment:
  id: swingup

evolution:
  p_initial_connection_enabled: 0.5
