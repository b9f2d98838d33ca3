"""What `partial_fit` keeps from one batch of rows to the next."""

import copy
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wann import BIAS, Continual, Learner, Network
from wann.encoding.inputs import as_array, is_frame
from wann.encoding.words import OTHER, codes_among
from wann.using.prediction import preprocessing_of

_ENOUGH_ROWS, _NEVER = 200, -1e4


class PartialFits(NamedTuple):
    """The encoding comes from the first rows, so those are kept until there are enough."""

    settings: Continual
    data_settings: dict[str, Any]
    seed: int
    learner: Learner | None = None
    first_rows: tuple[Any, Any] | None = None

    def after(self, x: Any, y: NDArray[Any]) -> "PartialFits":
        x = x if is_frame(x) else as_array(x)
        if self.first_rows:
            old_x, old_y = self.first_rows
            x = pd.concat([old_x, x]) if is_frame(x) else np.concatenate([old_x, x])
            y = np.concatenate([old_y, y])
        is_anew = self.learner is None or self.first_rows is not None
        learner = (
            Learner(None, self.settings, seed=self.seed) if is_anew else copy.copy(self.learner)
        )
        assert learner
        learner.learn_rows(x, y, **self.data_settings)
        are_few = is_anew and len(y) < _ENOUGH_ROWS
        return self._replace(learner=learner, first_rows=(x.copy(), y.copy()) if are_few else None)

    def network_for(self, labels: NDArray[Any]) -> tuple[Network, NDArray[Any]]:
        """With its outputs in the labels' order, and those labels without other spellings.

        One that no row has had yet is never the answer.
        """
        assert self.learner
        network = self.learner.network
        known = preprocessing_of(network)
        learnt, codes = (
            known.classes or (),
            np.array(codes_among(known.classes or (), labels.tolist())),
        )
        is_kept = codes == OTHER
        is_kept[np.unique(codes, return_index=True)[1]] = True
        labels, places = labels[is_kept], [None if c == OTHER else int(c) for c in codes[is_kept]]
        network = network.with_preprocessing(None).with_outputs(places)
        for output in (at for at, place in enumerate(places) if place is None):
            network = network.with_connection(BIAS, network.num_inputs + output, _NEVER) or network
        classes = [
            x if at is None else learnt[at] for x, at in zip(labels.tolist(), places, strict=True)
        ]
        return network.with_preprocessing(known.changed(classes=classes)), labels
