"""The settings of guided search."""

from typing import Any

from pydantic import Field

from search.strategies.strategy import CommonSettings


class GuidedSettings(CommonSettings):
    num_sizes: int = Field(7, ge=1)
    """Sizes searched at once, each 0.7 of the one above.

    1 spends everything on max_connections.
    """
    grow: bool = False
    """Add larger sizes for as long as they do better. Each is then twice the one below.

    It is for trained networks that inherit their weights. max_connections defaults to 9,000.
    """
    hinted_rows: int = Field(2048, ge=1, le=1_000_000)
    """That a trained network's hints are worked out on. More give better hints, and take longer."""
    path_length: int | None = None
    """An even length for all paths, or null.

    It is for guided search with shared weights.
    """


def guided_defaults(is_layered: bool) -> dict[str, Any]:
    scale_free, varied = (
        ("linear", "inverse", "abs", "relu"),
        ("relu", "abs", "tanh", "sine", "gaussian"),
    )
    activations = scale_free if is_layered else varied
    return {"activations": activations, "biases": "evolved", "inherit_weights": not is_layered}
