"""Scoring on Ray. Ray is imported when it is first needed."""

from workers.cluster.connection import start_ray
from workers.pool import WorkerPool
from workers.remote import train_and_evaluate
from workers.scheduling.dispatcher import NoWorkersError
from workers.service.client import Service

__all__ = ["NoWorkersError", "Service", "WorkerPool", "start_ray", "train_and_evaluate"]
