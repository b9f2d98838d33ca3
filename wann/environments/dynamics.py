"""An environment that is written once, and then runs inside the kernels."""

import functools
import operator
import zlib
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, ClassVar, cast

import gymnasium
import numpy as np

from wann.arrays import Doubles, Floats
from wann.encoding.preprocessing import Preprocessing
from wann.engines.choice import choose_engine, engine_for_small_steps
from wann.engines.contract import Engine, Episodes
from wann.environments.adapters import DynamicsEnv
from wann.environments.encoded_motion import encoded_motion
from wann.environments.gym import GymTask
from wann.environments.noise import WithNoise
from wann.errors import InputError
from wann.files import MAX_STEPS
from wann.functions.agreement import without_draws
from wann.functions.losses import Loss
from wann.functions.motion import Motion
from wann.functions.symbols import tracing
from wann.network.population import Population
from wann.network.unrolling import by_wiring, parameters_of
from wann.network.weights import own_weights
from wann.tasks.spaces import Spaces
from wann.tasks.task import Environment, Played, Task

_FEW_EPISODES, _MOST_PARAMETERS = 16, 4_000_000
_STARTS_COMPARED, _STARTS_WATCHED, _MOST_TRACES = 8, 500, 40
_STEPS_UNTIL_AN_END = 200
"""What an episode that terminates counts as, since the kernels do not count steps."""
Line = tuple[float, float, float, float]


class Dynamics(Environment):
    """The base class of a fused environment, whose step is compiled together with the network.

    Set `num_actions` and `max_steps`, and write `observe` and `step` in NumPy's terms, on tuples of
    numbers. They are traced whenever networks are scored, and run in single precision.
    If `step` clips an action, a search scales the network's outputs to that range. If it uses the
    action in no other way, agents and exports clip it too. Both methods may name a last argument
    `rng`, whose `normal` and `uniform` give new numbers at every step.

    >>> import wann
    >>> class Stay(wann.Dynamics):
    ...     num_actions, max_steps = 1, 10
    ...
    ...     def start(self, rng):
    ...         return (1.0,)
    ...
    ...     def step(self, state, action):
    ...         x = state[0] + action[0]
    ...         return (x,), -x * x, False
    >>> scoring = wann.WeightAgnostic(weight_values=[-1, 0])
    >>> wann.evaluate([wann.Network(1, 1, [[0, 1]])], Stay(), scoring)[0].rewards
    (0.0, -10.0)
    """

    num_actions: int
    max_steps: int
    observation_names: ClassVar[tuple[str, ...]] = ()
    action_names: ClassVar[tuple[str, ...]] = ()
    """For drawings of the built-in ones."""
    twin_of: str | None = None
    """The id of a Gymnasium environment that it copies, on which its networks are reported."""

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__)
        cls.twin_of = vars(cls).get("twin_of")  # A subclass is no longer a copy.

    def start(self, rng: np.random.Generator) -> Any:
        """An episode's first state. This is ordinary Python, outside the kernels."""
        raise InputError(f"{self.name} needs a method start(self, rng)")

    def observe(self, state: Any) -> Any:
        """The network's inputs. By default they are the whole state."""
        return state

    def step(self, state: Any, action: Any) -> tuple[Any, Any, Any]:
        """The next state, the reward, and whether the episode has terminated."""
        raise InputError("there is no method step(self, state, action)")

    def lines(self, state: Any) -> list[Line]:
        """For `wann play`: segments (x, y, x, y) in a picture from -1 to 1. The first is grey."""
        return []

    @property
    def reported(self) -> Task:
        return _gym_task(self.twin_of) if self.twin_of else self

    def environment(self, renders: bool = False) -> gymnasium.Env[Any, Any]:
        return DynamicsEnv(self)

    @property
    def spaces(self) -> Spaces:
        return _spaces(self.name, self.motion)

    @property
    def has_natural_units(self) -> bool:  # type: ignore[override]
        """The built-in ones have, which keeps their results comparable with published ones."""
        return self._is_built_in

    @property
    def _is_built_in(self) -> bool:
        return type(self).__module__ == "wann.environments.built_in"

    @property
    def num_inputs(self) -> int:  # type: ignore[override]
        return self.motion.num_observed

    @property
    def num_outputs(self) -> int:  # type: ignore[override]
        return self.motion.num_actions

    @property
    def motion(self) -> Motion:
        then, motion = vars(self).get("_traced", ((), None))
        is_stale = not motion or _differ(then, self._attributes())
        return self._traced_anew() if is_stale else cast(Motion, motion)

    def _traced_anew(self) -> Motion:
        self._require_sizes()
        with tracing(f"{self.name}.observe"):
            whole = WithNoise(self)
        sizes = np.size(whole.start(np.random.default_rng(0))), self.num_actions
        motion = self._motion_of(whole, sizes)
        if motion != vars(self).get("_traced", ((), None))[1]:
            self._require_faithful(motion, sizes, whole)
        vars(self)["_traced"] = self._attributes(), motion
        return motion

    def _motion_of(self, whole: WithNoise, sizes: tuple[int, int]) -> Motion:
        observe = functools.partial(without_draws, self.observe, through=whole.observe)
        step = functools.partial(without_draws, self.step, through=whole.step)
        return Motion.traced(self.name, observe, step, sizes)

    def _present_motion(self) -> Motion:
        """A user's step may read a dict or a global, whose changes only a new trace shows."""
        return self.motion if self._is_built_in else self._traced_anew()

    def _attributes(self) -> list[Any]:
        return [value for name, value in vars(self).items() if name != "_traced"]

    def _require_faithful(self, motion: Motion, sizes: tuple[int, int], whole: WithNoise) -> None:
        """It is traced again after a few starts, and after each that replaces an attribute."""
        rng, starts, traces = np.random.default_rng(1), list[Any](), 0
        while len(starts) < _STARTS_WATCHED and traces < _MOST_TRACES:
            before = self._attributes()
            starts.append(np.ravel(whole.start(rng)))
            if len(starts) == _STARTS_COMPARED or _differ(before, self._attributes()):
                traces += 1
                if self._motion_of(whole, sizes) != motion:
                    raise InputError(
                        f"{self.name} cannot be traced: observe or step reads something that"
                        " changes, such as an attribute that start or step sets. It would become"
                        " one constant. Keep it in the state"
                    )
        compared = np.array(starts[:_STARTS_COMPARED], float)
        motion.require_agreement(self.name, whole.observe, whole.step, compared, self.max_steps)

    def checksum(self) -> int:
        return zlib.crc32(repr((self._present_motion(), self.max_steps)).encode())

    def _require_sizes(self) -> None:
        for name, most in ("num_actions", 1000), ("max_steps", MAX_STEPS):
            size = getattr(self, name, None)
            if not isinstance(size, int | np.integer) or not 1 <= size <= most:
                raise InputError(
                    f"{name} must be an integer of at least 1, up to {most:,}, not {size}"
                )

    def engine(self, name: str, use_cuda: bool, loss: Loss | None) -> Engine:
        engine = choose_engine(name, use_cuda)
        return engine_for_small_steps(name, use_cuda) if engine.name == "torch" else engine

    def _action_bounds(self) -> Doubles:
        return self._present_motion().action_bounds()

    def _play(
        self,
        engine: Engine,
        encoding: Preprocessing,
        networks: Population,
        scales: Floats,
        trials: int,
        rng: np.random.Generator,
    ) -> Played:
        motion = encoded_motion(self._present_motion(), encoding)
        sizes, first_network = (motion.num_observed, motion.num_actions), networks[0]
        if sizes != (first_network.num_inputs, first_network.num_outputs):
            raise InputError(
                f"{self.name} has changed, and now needs {sizes[0]} inputs and {sizes[1]} outputs"
            )
        drawn = list(map(WithNoise(self).start, [rng] * trials))
        starts = np.array(drawn * len(scales), float).reshape(-1, motion.state_size)
        shape = len(networks), len(starts)
        returns, terminated = np.empty(shape), np.empty(shape, bool)
        # With few episodes each, networks of one wiring fill the lanes together.
        is_few = len(starts) <= _FEW_EPISODES and len(scales) == 1 and scales[0] == 1
        as_agents = networks.has_memory | is_few
        rest, plain = np.flatnonzero(as_agents), np.flatnonzero(~as_agents)
        if len(plain):
            returns[plain], terminated[plain] = engine.play(
                motion, networks.taken(plain), scales.repeat(trials), starts, self.max_steps
            )
        for wiring, members in by_wiring(networks.taken(rest)).items():
            places, alike = rest[list(members)], list(members.values())
            at_once = max(1, _MOST_PARAMETERS // (len(starts) * (1 + alike[0].num_connections)))
            for first in range(0, len(places), at_once):
                part, some = places[first : first + at_once], alike[first : first + at_once]
                parameters = np.concatenate(
                    [parameters_of(net, own_weights(net), scales) for net in some]
                )
                each = parameters.repeat(trials, axis=0), np.tile(starts, (len(part), 1))
                played = engine.play_agents(motion, wiring, *each, self.max_steps)
                returns[part], terminated[part] = (a.reshape(len(part), -1) for a in played)
        steps = np.where(terminated, min(self.max_steps, _STEPS_UNTIL_AN_END), self.max_steps)
        return Played(Episodes(returns, terminated), {}, steps.sum(axis=1))


_gym_task = functools.cache(GymTask)


def _differ(then: Sequence[Any], now: Sequence[Any]) -> bool:
    return len(then) != len(now) or any(map(operator.is_not, then, now))


@functools.lru_cache(maxsize=16)
def _spaces(name: str, motion: Motion) -> Spaces:
    return Spaces(DynamicsEnv(SimpleNamespace(num_inputs=motion.num_observed, motion=motion)), name)
