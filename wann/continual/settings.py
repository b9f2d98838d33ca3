"""How a learner learns, and when it grows."""

import warnings
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from wann.errors import InputError, SettingWarning
from wann.files import MAX_EPOCHS, MAX_ROWS
from wann.network.dense import MAX_DENSE_CONNECTIONS
from wann.settings import Settings

MAX_FEATURES = 8000
_OF_EWC = "ewc_lambda", "kept_rows"
_OF_SGD = "lr", "momentum", "batch_size", "num_epochs", "fisher_rows"
_OF_DISCRIMINANT = "num_features", "feature_generations", "features_per_class"


class Method(Settings):
    """How each task is learnt, and then protected."""

    scenario: Literal["task", "domain", "class"] = "task"
    """With task, each task has a head, and you say which one answers.

    With domain, all tasks share their outputs. With class, each new class gains an output.
    """
    method: Literal["ewc", "discriminant"] = "ewc"
    """The learner trains by SGD under EWC, or keeps a linear discriminant on fixed features.

    The discriminant is the default in the class scenario, unless ewc_lambda or kept_rows is set.
    """
    ewc_lambda: float = Field(15.0, ge=0)
    """The larger this is, the more firmly earlier tasks are protected."""
    kept_rows: int = Field(0, ge=0, le=MAX_ROWS)
    """SGD replays this many rows of earlier tasks, which the classes share equally."""
    lr: float = Field(0.1, gt=0)
    """The learning rate of the SGD optimizer."""
    momentum: float = Field(0.0, ge=0, lt=1)
    """The momentum of the SGD optimizer."""
    batch_size: int = Field(100, ge=1)
    """Each step takes this many rows."""
    num_epochs: int = Field(1, ge=1, le=MAX_EPOCHS)
    """Each task is learnt for this many epochs."""
    fisher_rows: int = Field(200, ge=1)
    """A task's Fisher information comes from this many held-out rows."""
    num_features: int | None = Field(None, ge=1, le=MAX_FEATURES)
    """The discriminant has this many features, beside a table's inputs.

    With null, there are 500 for a table, and 2,000 for signals or images.
    """
    feature_generations: int | None = Field(None, ge=0, le=100)
    """The features are searched for on the first task, for this many generations.

    With 0 they are random. With null, there are 3 generations for images, and otherwise none.
    """
    features_per_class: int | None = Field(None, ge=1)
    """The network reads only so many of the features for each class, and grows as classes come."""

    @model_validator(mode="before")
    @classmethod
    def _usual_method(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        learns_classes = given.get("scenario") == "class" and not given.keys() & set(_OF_EWC)
        has_features = any(given.get(key) is not None for key in _OF_DISCRIMINANT)
        return {"method": "discriminant"} | given if learns_classes or has_features else given

    @model_validator(mode="after")
    def _keys_fit_method(self) -> Self:
        unused = _OF_DISCRIMINANT if self.method == "ewc" else _OF_EWC
        for key in self.model_dump(include=set(unused), exclude_defaults=True):
            raise InputError(f"{key} does not apply to the method {self.method}")
        if self.kept_rows and self.scenario == "task":
            raise InputError("kept_rows is for the scenarios domain and class")
        return self

    def describe(self) -> str:
        if self.method == "discriminant":
            return "a discriminant"
        replay = f", replaying {self.kept_rows:,} rows" * bool(self.kept_rows)
        return f"EWC, lambda {self.ewc_lambda:g}{replay}"

    def warn_of_pitfalls(self, has_bounds: bool = False) -> None:
        stated = self.model_dump(include=set(_OF_SGD), exclude_defaults=True)
        if self.method == "discriminant" and stated and not has_bounds:
            message = f"continual.{min(stated)} has no effect on a discriminant"
            warnings.warn(message, SettingWarning, stacklevel=2)
        if (self.method, self.scenario, self.kept_rows) == ("ewc", "class", 0):
            message = "EWC forgets earlier classes, unless continual.kept_rows is set"
            warnings.warn(message, SettingWarning, stacklevel=2)

    def unprotected(self) -> Self:
        """Plain SGD, as the two bounds use it."""
        plain = {"method": "ewc", "ewc_lambda": 0.0, "kept_rows": 0}
        return self.model_copy(update=plain | dict.fromkeys(_OF_DISCRIMINANT))


class Growth(Settings):
    """While a new task's held-out accuracy is under the threshold, roll back, grow and retry.

    >>> import wann
    >>> demanding = wann.Growth(accuracy_threshold=1, max_connections=400)
    >>> learner = wann.Learner(wann.dense_network(64, [1], 10), growth=demanding)
    >>> learner.learn(wann.load_dataset("digits")).expansions, learner.network.num_hidden
    (2, 4)
    """

    accuracy_threshold: float = Field(0.9, gt=0, le=1)
    """Below this accuracy, a task is learnt again by a larger network.

    Without this section, the size is fixed.
    """
    scale_factor: int = Field(2, ge=2, le=16)
    """Each growth multiplies the number of hidden neurons by this."""
    max_connections: int = Field(2_000_000, ge=1, le=MAX_DENSE_CONNECTIONS)
    """The network grows to at most this many connections, counted with one head."""
