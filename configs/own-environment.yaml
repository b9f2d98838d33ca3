# The default for an environment: a blind search with shared weights.
environment:
  id: swingup

evolution:
  p_initial_connection_enabled: 0.5
