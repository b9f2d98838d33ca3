"""The built-in environments. Configs and flags know each by its `name`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from wann.environments.dynamics import Dynamics, Line


@dataclass(frozen=True)
class SwingUp(Dynamics):
    """Swing a hanging pole up and balance it near the middle of the track, as Gaier and Ha do.

    Args:
        max_steps: after which an episode is truncated.

    >>> import wann
    >>> task = wann.SwingUp(max_steps=500)
    >>> task.num_inputs, task.num_outputs
    (5, 1)
    """

    max_steps: int = 1000

    name, num_actions = "swingup", 1
    observation_names = "x", "dx/dt", "cos θ", "sin θ", "dθ/dt"
    action_names = ("force",)

    def __post_init__(self) -> None:
        self._require_sizes()

    def start(self, rng: np.random.Generator) -> Any:
        return rng.normal(0, 0.2, 4) + (0, 0, np.pi, 0)  # noqa: RUF005

    def observe(self, state: Any) -> Any:
        x, v, angle, spin = state
        return x, v, np.cos(angle), np.sin(angle), spin

    def step(self, state: Any, action: Any) -> tuple[Any, Any, Any]:
        """By Euler's method. It is chaotic, so reordering the terms would change every search."""
        mass, pole, length, gravity, dt, track = 1.0, 0.5, 0.6, 9.82, 0.01, 2.4
        x, v, angle, spin = state
        sin, cos = np.sin(angle), np.cos(angle)
        push = 10 * np.clip(action[0], -1, 1) - 0.1 * v
        swing = spin**2 * sin * (pole * length)
        per_inertia = 1 / (4 * mass + -3 * pole * cos**2)
        force = 4 * push + (sin * cos * (3 * pole * gravity) - 2 * swing)
        torque = push * (6 * cos) + (6 * mass * gravity * sin - swing * cos * 3)
        x, angle = x + dt * v, angle + dt * spin
        v = v + dt * (force * per_inertia)
        spin = spin + dt * (torque * (per_inertia * (1 / length)))
        reward = (np.cos(angle) + 1) / 2 * np.cos(np.pi / (2 * track) * x)
        return (x, v, angle, spin), reward, np.abs(x) > track

    def lines(self, state: Any) -> list[Line]:
        return _cart(state[0], (1.2, state[2]))


def _cart(x: float, *poles: tuple[float, float]) -> list[Line]:
    """On a track of 4.8 m, with poles of a length and an angle."""
    lines = [(-2.4, 0, 2.4, 0), (x - 0.2, 0, x + 0.2, 0)]
    lines += [(x, 0, x + length * np.sin(angle), length * np.cos(angle)) for length, angle in poles]
    return [(a / 3, b / 3, c / 3, d / 3) for a, b, c, d in lines]


def _runge_kutta(slopes: Callable[..., Any], state: Any, dt: float) -> list[Any]:
    def moved(by: Any, time: float) -> list[Any]:
        return [value + time * slope for value, slope in zip(state, by, strict=True)]

    first = slopes(*state)
    second = slopes(*moved(first, dt / 2))
    third = slopes(*moved(second, dt / 2))
    each = zip(first, second, third, slopes(*moved(third, dt)), strict=True)
    return moved([a + 2 * (b + c) + d for a, b, c, d in each], dt / 6)


def _wrapped(angle: Any) -> Any:
    return (angle + np.pi) % (2 * np.pi) - np.pi


@dataclass(frozen=True)
class CartPole(Dynamics):
    """Balance a pole by pushing its cart left or right. Without `velocities`, that needs memory.

    Args:
        velocities: whether the network sees them.

    >>> import wann
    >>> task = wann.CartPole(velocities=False)
    >>> task.num_inputs, task.num_outputs
    (2, 2)
    """

    velocities: bool = True

    name, num_actions, max_steps = "cartpole", 2, 500
    observation_names, action_names = ("x", "dx/dt", "θ", "dθ/dt"), ("left", "right")

    @property
    def twin_of(self) -> str | None:  # type: ignore[override]
        return "CartPole-v1" if self.velocities else None

    def start(self, rng: np.random.Generator) -> Any:
        return rng.uniform(-0.05, 0.05, 4)

    def observe(self, state: Any) -> Any:
        return state if self.velocities else state[::2]

    def step(self, state: Any, action: Any) -> tuple[Any, Any, Any]:
        mass, pole, half_length, dt = 1.1, 0.1, 0.5, 0.02
        x, v, angle, spin = state
        sin, cos = np.sin(angle), np.cos(angle)
        force = np.where(action[1] > action[0], 10.0, -10.0)
        push = (force + pole * half_length * spin**2 * sin) / mass
        turn = (9.8 * sin - cos * push) / (half_length * (4 / 3 - pole / mass * cos**2))
        speeding = push - pole * half_length / mass * turn * cos
        x, angle = x + dt * v, angle + dt * spin
        has_fallen = (np.abs(x) > 2.4) | (np.abs(angle) > np.radians(12))
        return (x, v + dt * speeding, angle, spin + dt * turn), 1.0, has_fallen

    def lines(self, state: Any) -> list[Line]:
        return _cart(state[0], (1, state[2]))


class Pendulum(Dynamics):
    """Swing a pendulum up with a weak motor, and hold it there.

    >>> import wann
    >>> task = wann.Pendulum()
    >>> task.num_inputs, task.num_outputs
    (3, 1)
    """

    name, twin_of, num_actions, max_steps = "pendulum", "Pendulum-v1", 1, 200
    observation_names, action_names = ("cos θ", "sin θ", "dθ/dt"), ("torque",)

    def start(self, rng: np.random.Generator) -> Any:
        return rng.uniform((-np.pi, -1), (np.pi, 1))

    def observe(self, state: Any) -> Any:
        return np.cos(state[0]), np.sin(state[0]), state[1]

    def step(self, state: Any, action: Any) -> tuple[Any, Any, Any]:
        (angle, spin), torque = state, np.clip(action[0], -2, 2)
        cost = _wrapped(angle) ** 2 + 0.1 * spin**2 + 0.001 * torque**2
        spin = np.clip(spin + 0.05 * (15 * np.sin(angle) + 3 * torque), -8, 8)
        return (angle + 0.05 * spin, spin), -cost, False


class Acrobot(Dynamics):
    """Swing the end of two links above a line, with a motor between them (Sutton and Barto).

    >>> import wann
    >>> task = wann.Acrobot()
    >>> task.num_inputs, task.num_outputs
    (6, 3)
    """

    name, twin_of, num_actions, max_steps = "acrobot", "Acrobot-v1", 3, 500
    observation_names = "cos θ1", "sin θ1", "cos θ2", "sin θ2", "dθ1/dt", "dθ2/dt"
    action_names = "torque -1", "torque 0", "torque 1"

    def start(self, rng: np.random.Generator) -> Any:
        return rng.uniform(-0.1, 0.1, 4)

    def observe(self, state: Any) -> Any:
        upper, lower, *spins = state
        return np.cos(upper), np.sin(upper), np.cos(lower), np.sin(lower), *spins

    def step(self, state: Any, action: Any) -> tuple[Any, Any, Any]:
        of_first_two = np.where(action[1] > action[0], 0.0, -1.0)
        torque = np.where(action[2] > np.maximum(action[0], action[1]), 1.0, of_first_two)

        def slopes(upper: Any, lower: Any, first: Any, second: Any) -> Any:
            """Links of 1 m, 1 kg and 1 kg m², with their mass in the middle."""
            sin, cos = np.sin(lower), np.cos(lower)
            inertia, coupling, hanging = 3.5 + cos, 1.25 + cos / 2, 4.9 * np.sin(upper + lower)
            load = 14.7 * np.sin(upper) + hanging - sin * second * (second / 2 + first)
            drive = torque + coupling / inertia * load - sin * first**2 / 2 - hanging
            turn = drive / (1.25 - coupling**2 / inertia)
            return first, second, -(coupling * turn + load) / inertia, turn

        upper, lower, first, second = _runge_kutta(slopes, state, 0.2)
        spins = np.clip(first, -4 * np.pi, 4 * np.pi), np.clip(second, -9 * np.pi, 9 * np.pi)
        is_up = -np.cos(upper) - np.cos(upper + lower) > 1
        return (_wrapped(upper), _wrapped(lower), *spins), np.where(is_up, 0.0, -1.0), is_up


class MountainCar(Dynamics):
    """Rock a weak car up a hill, at a price for each push.

    >>> import wann
    >>> task = wann.MountainCar()
    >>> task.num_inputs, task.num_outputs
    (2, 1)
    """

    name, twin_of, num_actions, max_steps = "mountain-car", "MountainCarContinuous-v0", 1, 999
    observation_names, action_names = ("x", "dx/dt"), ("force",)

    def start(self, rng: np.random.Generator) -> Any:
        return rng.uniform(-0.6, -0.4), 0.0

    def step(self, state: Any, action: Any) -> tuple[Any, Any, Any]:
        (x, v), force = state, np.clip(action[0], -1, 1)
        v = np.clip(v + 0.0015 * force - 0.0025 * np.cos(3 * x), -0.07, 0.07)
        v, x = np.where((x + v <= -1.2) & (v < 0), 0.0, v), np.clip(x + v, -1.2, 0.6)
        is_up = (x >= 0.45) & (v >= 0)
        return (x, v), np.where(is_up, 100.0, 0.0) - 0.1 * force**2, is_up


@dataclass(frozen=True)
class DoublePole(Dynamics):
    """Balance two poles on one cart, seeing no velocities. The return is Gruau's fitness.

    The state is x, v, each pole's angle and spin, the steps taken, and the latest hundred steps'
    distances from rest. The constants are Gomez, Schmidhuber and Miikkulainen's (2008).

    Args:
        max_steps: after which an episode is truncated.

    >>> import wann
    >>> task = wann.DoublePole()
    >>> task.num_inputs, task.num_outputs
    (3, 1)
    """

    max_steps: int = 1000

    name, num_actions, is_random = "double-pole", 1, False
    observation_names, action_names = ("x", "θ long", "θ short"), ("force",)

    def start(self, rng: np.random.Generator) -> Any:
        return 0, 0, np.radians(4), *[0] * 104

    def observe(self, state: Any) -> Any:
        return state[0], state[2], state[4]

    def moved(self, state: Any, action: Any) -> tuple[list[Any], Any]:
        """The six physical values after 0.02 s, and whether a limit is passed."""
        force = 10 * np.clip(action[0], -1, 1)

        def slopes(x: Any, v: Any, *poles: Any) -> Any:
            pull, mass, parts = force - 0.0005 * np.sign(v), 1.0, []
            for pole_mass, half, angle, spin in (0.1, 0.5, *poles[:2]), (0.01, 0.05, *poles[2:]):
                sin, cos = np.sin(angle), np.cos(angle)
                falling = 0.000002 / (pole_mass * half) * spin - 9.8 * sin
                pull = pull + pole_mass * half * spin**2 * sin + 0.75 * pole_mass * cos * falling
                mass = mass + pole_mass * (1 - 0.75 * cos**2)
                parts.append((spin, half, cos, falling))
            speeding = pull / mass
            turns = [(s, -0.75 / half * (speeding * cos + f)) for s, half, cos, f in parts]
            return v, speeding, *turns[0], *turns[1]

        moved = _runge_kutta(slopes, _runge_kutta(slopes, state, 0.01), 0.01)
        tilt = np.maximum(np.abs(moved[2]), np.abs(moved[4]))
        return moved, (np.abs(moved[0]) > 2.4) | (tilt > np.radians(36))

    def step(self, state: Any, action: Any) -> tuple[Any, Any, Any]:
        moved, has_fallen = self.moved(state[:6], action)
        steps, latest = state[6] + 1, (*state[8:], sum(map(np.abs, moved[:4])))
        is_last = (has_fallen | (steps >= self.max_steps)) & (steps >= 100)
        reward = 0.1 / self.max_steps + np.where(is_last, 0.9 * 0.75 / sum(latest), 0.0)
        return (*moved, steps, *latest), reward, has_fallen

    def lines(self, state: Any) -> list[Line]:
        return _cart(state[0], (1, state[2]), (0.1, state[4]))


BUILT_IN = {kind.name: kind for kind in Dynamics.__subclasses__() if kind.__module__ == __name__}
TWINS = {
    dynamics.twin_of: type(dynamics) for kind in BUILT_IN.values() if (dynamics := kind()).twin_of
}
"""By the ids of the Gymnasium environments that they copy."""
