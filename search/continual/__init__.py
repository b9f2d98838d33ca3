"""`wann continual`: one learner through a sequence of tasks, in a run folder."""
