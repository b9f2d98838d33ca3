"""Scoring on Ray. Ray is imported when it is first needed."""

from workers.cluster import start_ray
from workers.pool import WorkerPool
from workers.remote import train_and_evaluate

__all__ = ["WorkerPool", "start_ray", "train_and_evaluate"]
