"""Evolution, the driver that keeps a run folder, and the `wann` command."""

from typing import TYPE_CHECKING

from search.evolution import Evolution
from search.search import Search

if TYPE_CHECKING:
    from search.estimators import WannClassifier, WannRegressor

__all__ = ["Evolution", "Search", "WannClassifier", "WannRegressor"]


def __getattr__(name: str) -> type:
    """The estimators are loaded when they are asked for, since scikit-learn takes a second."""
    if name not in __all__:
        raise AttributeError(f"module 'search' has no attribute '{name}'")
    from search import estimators

    estimator: type = getattr(estimators, name)
    return estimator
