"""Using a finished network: predicting, acting, and the importance of its inputs."""
