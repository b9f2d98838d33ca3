"""The settings of the user's measure of a network."""

import inspect
import re
from typing import Annotated, Any, Self

from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from wann.encoding.labels import Label
from wann.errors import InputError, unknown
from wann.functions.imports import Reference, names_code
from wann.scoring.figures import OF_AMOUNTS, OF_CLASSES
from wann.settings import Settings

LOWER_IS_BETTER = "log_loss", "mae", "rmse"
_OTHER_NAMES = {"roc_auc": "auc", "ap": "average_precision", "logloss": "log_loss"}
_OTHER_NAMES |= {"mean_absolute_error": "mae", "root_mean_squared_error": "rmse"}
_OF_DECISIONS = "f1", "balanced_accuracy"


def _name(given: Any) -> str | Reference:
    if not isinstance(given, str) or names_code(given):
        return Reference.to(given)
    name = re.sub(r"^neg_|_score$", "", re.sub(r"[ -]", "_", given.lower()))
    if (name := _OTHER_NAMES.get(name, name)) not in (known := (*OF_CLASSES, *OF_AMOUNTS)):
        raise unknown("metric", given, known)
    return name


class Metric(Settings):
    """What a search on a data set goes by, and where it draws the line between two classes.

    Where a scoring takes one, the `name` alone will do.

    Args:
        name: "auc", "average_precision", "f1", "balanced_accuracy", "accuracy" or "log_loss", for
            amounts "mae", "rmse" or "r2", or a function of the targets and the predictions.
        positive: of two classes, the one that is looked for. By default it is 1 or True if the
            other is 0 or False, and otherwise the rarer one.
        recall: the share of that class that the threshold must find.
        miss_cost: how many false alarms are as bad as missing one row of that class.
        probabilities: whether a function gets those, and not the predicted classes. By default it
            does if the name of its second argument contains "prob" or "score".

    >>> import wann
    >>> data, net = wann.load_dataset("digits"), wann.dense_network(64, [16], 10)
    >>> [score] = wann.evaluate([net], data, wann.Training(metric=wann.Metric(name="auc")))
    >>> -0.1 < score.reward < 0
    True
    """

    name: Annotated[str | Reference, PlainValidator(_name), PlainSerializer(str)] | None = None
    positive: Label | None = None
    recall: float | None = Field(None, gt=0, le=1)
    miss_cost: float | None = Field(None, gt=0)
    probabilities: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return given if isinstance(given, dict | Metric) else {"name": given}

    @model_validator(mode="after")
    def _has_one_aim(self) -> Self:
        if self.recall and self.miss_cost:
            raise InputError("recall and miss_cost each set the threshold, so give only one")
        return self

    @property
    def key(self) -> str | None:
        """Of its figure in reports."""
        if not isinstance(self.name, Reference):
            return self.name
        return f"own_{self.name.name.rpartition(':')[2]}"

    @property
    def takes_chances(self) -> bool:
        if self.probabilities is not None:
            return self.probabilities
        function = self.name.function if isinstance(self.name, Reference) else None
        names = list(inspect.signature(function).parameters)[1:2] if function else []
        is_log_loss = getattr(function, "__name__", "") == "log_loss"  # scikit-learn's says y_pred.
        return is_log_loss or any(re.search("prob|score", name) for name in names)

    @property
    def may_move_threshold(self) -> bool:
        is_own = isinstance(self.name, Reference) and not self.takes_chances
        return bool(self.recall or self.miss_cost or is_own or self.name in _OF_DECISIONS)

    @property
    def needs_real_rows(self) -> bool:
        """Made-up rows are no basis for a threshold, and have weights that a function lacks."""
        return self.may_move_threshold or isinstance(self.name, Reference)
