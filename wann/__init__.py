"""What a network is, and how one is scored. Importing this loads neither torch, Numba nor Ray."""

from wann.continual.learner import DivergenceError, Growth, Learner
from wann.continual.sequences import Permuted, SplitByClass, TaskList
from wann.continual.wiring import dense_network
from wann.control.gym import GymTask
from wann.control.swingup import SwingUp
from wann.control.swingup_env import SwingUpEnv
from wann.data.dataset import Dataset
from wann.data.preparing import prepare_dataset
from wann.data.preprocessing import Preprocessing
from wann.data.source import load_dataset
from wann.errors import DataWarning, InputError, SettingWarning
from wann.evaluation import evaluate, train_and_evaluate
from wann.graph import BIAS
from wann.hints.advice import Hinting, Hints
from wann.network import Network
from wann.prediction import feature_matrix, predict, predict_labels
from wann.scoring import Continual, FixedWeights, Score, Training, WeightAgnostic

__all__ = [
    "BIAS",
    "Continual",
    "DataWarning",
    "Dataset",
    "DivergenceError",
    "FixedWeights",
    "Growth",
    "GymTask",
    "Hinting",
    "Hints",
    "InputError",
    "Learner",
    "Network",
    "Permuted",
    "Preprocessing",
    "Score",
    "SettingWarning",
    "SplitByClass",
    "SwingUp",
    "SwingUpEnv",
    "TaskList",
    "Training",
    "WeightAgnostic",
    "dense_network",
    "evaluate",
    "feature_matrix",
    "load_dataset",
    "predict",
    "predict_labels",
    "prepare_dataset",
    "train_and_evaluate",
]
