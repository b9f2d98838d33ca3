"""Any Gymnasium environment as a task."""

import functools
import inspect
import itertools
import warnings
from collections.abc import Callable, Iterator
from typing import Any, cast

import gymnasium
import numpy as np

from wann.arrays import Floats
from wann.encoding.preprocessing import Preprocessing
from wann.engines.choice import engine_for_small_steps
from wann.engines.contract import Engine, Episodes, Policy
from wann.environments.adapters import FirstOfVector
from wann.environments.mujoco import Reusing, is_stock_mujoco, warn_in_python
from wann.environments.stepping import Stepped, Stepper, size_of
from wann.errors import InputError
from wann.functions.losses import Loss
from wann.network.population import Population
from wann.network.unrolling import by_wiring, parameters_of
from wann.network.weights import own_weights
from wann.tasks.guard import STEP_TIMEOUT, EpisodeError
from wann.tasks.spaces import Spaces
from wann.tasks.task import Environment, Played

_GymEnv = gymnasium.Env[Any, Any]
STEP_LIMIT = 10_000
_SIDE_BY_SIDE = 32  # Environments that are alive at once.
_OF_VECTORS = "num_envs", "vectorization_mode"
_Agents = Callable[[Floats], Policy]


class GymTask(Environment):
    """Any Gymnasium environment, as a task.

    A network meets it through its own encoding. Without one, the observations are only flattened,
    and continuous actions are the outputs, clipped to their bounds. A discrete action is the
    highest of an output per choice.

    Args:
        environment: an id for `gymnasium.make`, or a function that gives a new environment. That
            may be a vector of them, and the function is then given a `seed` if it takes one.
        step_limit: an episode is truncated after this many steps. An environment's own longer time
            limit takes precedence.
        step_timeout: seconds after which a call that hangs fails its network.
        arguments: for `gymnasium.make` or the function. `num_envs` uses `gymnasium.make_vec`.

    >>> import wann
    >>> task = wann.GymTask("CartPole-v1")
    >>> task.num_inputs, task.num_outputs
    (4, 2)
    """

    is_slow = True

    def __init__(
        self,
        environment: str | Callable[..., _GymEnv],
        step_limit: int = STEP_LIMIT,
        step_timeout: float = STEP_TIMEOUT,
        **arguments: Any,
    ) -> None:
        if isinstance(environment, str):
            # The spec carries a registration made in this process along to the workers. The
            # sample's own would be wrong, if its entry point wraps another environment.
            spec = gymnasium.registry.get(environment.rpartition(":")[2], environment)
            if is_reusable := is_stock_mujoco(spec):
                warn_in_python()
            self.name, sample = environment, _make_or_explain(environment, arguments)
            self._make = functools.partial(_make, spec, **arguments)
        else:
            self.name = getattr(environment, "__name__", "the environment")
            self._make = functools.partial(environment, **arguments)
            sample, is_reusable = self._make(), False
        self._for_episode = Reusing(self._make) if is_reusable else self._make
        self._side_by_side, spaces = size_of(sample), Spaces(sample, self.name)
        own_limit = getattr(getattr(sample, "spec", None), "max_episode_steps", None)
        sample.close()
        self.num_inputs, self.num_outputs = spaces.num_inputs, spaces.num_outputs
        self.step_limit, self.step_timeout = max(step_limit, own_limit or 0), step_timeout
        self._spaces = spaces

    @property
    def spaces(self) -> Spaces:
        return self._spaces

    def engine(self, name: str, use_cuda: bool, loss: Loss | None) -> Engine:
        return engine_for_small_steps(name, use_cuda)

    def environment(self, renders: bool = False) -> _GymEnv:
        make = self._make
        if make.func is _make:
            of_single = {
                key: value for key, value in make.keywords.items() if key not in _OF_VECTORS
            }
            make = functools.partial(_make, *make.args, **of_single)
            if renders and "rgb_array" in (plain := make()).metadata.get("render_modes", ()):
                plain.close()
                return cast(_GymEnv, make(render_mode="rgb_array"))
        made = make()
        return FirstOfVector(made, self._spaces) if size_of(made) else cast(_GymEnv, made)

    def _play(
        self,
        engine: Engine,
        encoding: Preprocessing,
        networks: Population,
        scales: Floats,
        trials: int,
        rng: np.random.Generator,
    ) -> Played:
        seeds, failures = rng.integers(2**31, size=trials), dict[int, str]()
        shape = len(networks), len(scales), trials
        returns, terminated, steps = np.zeros(shape), np.zeros(shape, bool), np.zeros(shape, int)
        sums = np.zeros((len(networks), 2, networks[0].num_inputs))
        play = self._play_vectors if self._side_by_side else self._play_singly
        make = self._vector if self._side_by_side else self._for_episode
        stepper = Stepper(make, self._spaces, encoding, self.step_limit, self.step_timeout)
        for wiring, members in by_wiring(networks).items():
            parameters = {
                at: parameters_of(net, own_weights(net), scales) for at, net in members.items()
            }
            agents = functools.partial(engine.agents, wiring)
            for at, stepped in play(stepper, agents, parameters, seeds, failures):
                (returns[at], terminated[at]), steps[at], of_each = stepped
                np.add.at(sums, np.broadcast_to(at[0], len(of_each)), of_each)
        totals = steps.sum(axis=(1, 2))
        visited = sums / totals.clip(1)[:, None, None]
        return Played(Episodes(returns, terminated), failures, totals, visited)

    def _play_singly(
        self,
        stepper: Stepper,
        agents: _Agents,
        parameters: dict[int, Floats],
        seeds: Any,
        failures: dict[int, str],
    ) -> Iterator[tuple[Any, Stepped]]:
        """Networks of one wiring step together, so that our part of a step is paid once."""
        count = len(next(iter(parameters.values())))
        episodes = itertools.product(parameters, range(count), range(len(seeds)))
        waiting = (episode for episode in episodes if episode[0] not in failures)
        while batch := list(itertools.islice(waiting, _SIDE_BY_SIDE)):
            policy = agents(np.array([parameters[place][scale] for place, scale, _ in batch]))
            places, scales, trials = map(list, zip(*batch, strict=True))
            played, faults = stepper.play(policy, seeds[trials].tolist(), places)
            failures |= faults
            yield (places, scales, trials), played

    def _play_vectors(
        self,
        stepper: Stepper,
        agents: _Agents,
        by_place: dict[int, Floats],
        seeds: Any,
        failures: dict[int, str],
    ) -> Iterator[tuple[Any, Stepped]]:
        """One set of weights at a time, since an episode may depend on its place in the vector."""
        size = self._side_by_side
        for place, parameters in by_place.items():
            try:
                for scale, at in itertools.product(
                    range(len(parameters)), range(0, len(seeds), size)
                ):
                    policy = agents(np.tile(parameters[scale], (size, 1)))
                    played = stepper.play_vector(policy, int(seeds[at]), min(size, len(seeds) - at))
                    yield (place, scale, slice(at, at + size)), played
            except EpisodeError as error:
                failures[place] = str(error)

    def _vector(self, seed: int) -> Any:
        takes_seed = "seed" in inspect.signature(self._make).parameters
        return self._make(seed=seed) if takes_seed else self._make()


def _make(spec: Any, /, **arguments: Any) -> Any:
    if "num_envs" in arguments:
        return gymnasium.make_vec(spec, **arguments)
    return gymnasium.make(spec, **{"disable_env_checker": True} | arguments)


def _make_or_explain(name: str, arguments: dict[str, Any]) -> Any:
    try:
        # Warnings are held back, since on failure the error says the same.
        with warnings.catch_warnings(record=True) as warned:
            # Box2D's import crashes the process if these are errors, as under `-W error`.
            warnings.filterwarnings("ignore", "builtin type")
            make = gymnasium.make_vec if "num_envs" in arguments else gymnasium.make
            environment = make(name, **arguments)
    except gymnasium.error.DependencyNotInstalled as error:
        extras = [extra for extra in ("box2d", "mujoco") if extra in str(error).lower()]
        advice = f" (wann's extra `{extras[0]}` installs it)" if extras else ""
        raise InputError(f"{name}: {error}{advice}") from None
    except Exception as error:
        # A wrong id or argument. For a retired id, Gymnasium's message names the successor.
        raise InputError(f"{name}: {type(error).__name__}: {error}") from error
    for warning in warned:
        warnings.showwarning(warning.message, warning.category, warning.filename, warning.lineno)
    return environment
