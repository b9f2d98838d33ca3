"""What a network is, and how one is scored. Importing this loads neither torch, Numba nor Ray."""

from wann.augmentation.settings import Augmentation
from wann.continual.elastic import DivergenceError
from wann.continual.learner import Learner
from wann.continual.scoring import Continual
from wann.continual.settings import Growth
from wann.encoding.preprocessing import Preprocessing
from wann.environments.built_in import Acrobot, CartPole, DoublePole, MountainCar, Pendulum, SwingUp
from wann.environments.dynamics import Dynamics
from wann.environments.gym import GymTask
from wann.environments.swingup_env import SwingUpEnv
from wann.errors import DataWarning, InputError, SettingWarning
from wann.export.c_floats import to_c
from wann.export.equations import equations
from wann.export.integer.header import to_integer_c
from wann.export.integer.quantising import quantise
from wann.export.integer.twin import IntegerNetwork
from wann.export.numpy_module import to_python
from wann.functions.activations import activation
from wann.functions.local_rules import local_rule, running_mean
from wann.functions.losses import loss
from wann.hints.advice import Hinting, Hints
from wann.network.dense import dense_network
from wann.network.graph import BIAS
from wann.network.network import Network
from wann.network.population import Population
from wann.network.taps import Scanning, Tap
from wann.scoring.evaluation import evaluate, train_and_evaluate
from wann.scoring.metric import Metric
from wann.scoring.score import Score, Scores
from wann.scoring.training import Training
from wann.scoring.untrained import FixedWeights, WeightAgnostic
from wann.tasks.data_source import load_dataset
from wann.tasks.dataset import Dataset
from wann.tasks.preparing import prepare_dataset
from wann.tasks.sequences import Permuted, SplitByClass, TaskList
from wann.using.agent import Agent
from wann.using.influence import importances
from wann.using.prediction import feature_matrix, predict, predict_labels

__all__ = [
    "BIAS",
    "Acrobot",
    "Agent",
    "Augmentation",
    "CartPole",
    "Continual",
    "DataWarning",
    "Dataset",
    "DivergenceError",
    "DoublePole",
    "Dynamics",
    "FixedWeights",
    "Growth",
    "GymTask",
    "Hinting",
    "Hints",
    "InputError",
    "IntegerNetwork",
    "Learner",
    "Metric",
    "MountainCar",
    "Network",
    "Pendulum",
    "Permuted",
    "Population",
    "Preprocessing",
    "Scanning",
    "Score",
    "Scores",
    "SettingWarning",
    "SplitByClass",
    "SwingUp",
    "SwingUpEnv",
    "Tap",
    "TaskList",
    "Training",
    "WeightAgnostic",
    "activation",
    "dense_network",
    "equations",
    "evaluate",
    "feature_matrix",
    "importances",
    "load_dataset",
    "local_rule",
    "loss",
    "predict",
    "predict_labels",
    "prepare_dataset",
    "quantise",
    "running_mean",
    "to_c",
    "to_integer_c",
    "to_python",
    "train_and_evaluate",
]
