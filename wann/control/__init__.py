"""Control tasks, in which a network is a policy and earns the return of its episodes."""
