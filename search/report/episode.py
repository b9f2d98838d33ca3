"""One episode, as an animated GIF and as curves."""

import contextlib
import io
import os
import re
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from search.report.canvas import BLUE, COLOURS, GREY
from wann import Agent, Dynamics, InputError, Network
from wann.environments.gym import STEP_LIMIT
from wann.tasks.guard import EpisodeError, Guard
from wann.tasks.spaces import Spaces, as_reward
from wann.tasks.task import Environment

_USUAL_RATE, _MOST_CURVES = 50, 6


class Episode(NamedTuple):
    observations: Any
    """Steps x features."""
    actions: Any
    """Steps x the parts of an action, as the environment got them."""
    rewards: list[float]
    terminated: bool
    frames: list[Image.Image]
    seconds_each: float
    fault: str
    """Why the frames are curves, if the environment failed to draw."""

    def describe(self) -> str:
        end = "terminated" if self.terminated else "truncated"
        return (
            f"a return of {sum(self.rewards):.4g} in {len(self.rewards):,} steps, {end}{self.fault}"
        )

    def as_gif(self) -> bytes:
        content, (first, *rest) = io.BytesIO(), self.frames
        # Browsers slow down frames of under 20 ms.
        duration = max(20, round(1000 * self.seconds_each))
        first.save(content, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)
        return content.getvalue()


def recorded(
    network: Network,
    task: Environment,
    seed: int,
    shared_weight: float | None = None,
    width: int = 600,
    most_frames: int = 500,
) -> Episode:
    """An environment that draws nothing is shown as its first observations over time."""
    for kind in "VIDEO", "AUDIO":  # Or pygame looks for a screen, and complains.
        os.environ.setdefault(f"SDL_{kind}DRIVER", "dummy")
    observations, rewards, frames, stride = [], list[float](), list[Image.Image](), 1
    actions = []
    environment, fault = task.environment(renders=True), ""
    agent, spaces = Agent(network, environment, shared_weight), Spaces(environment, task.name)
    try:
        with Guard(task.step_timeout) as guard:
            with guard.calling():
                seen, ended, truncated = environment.reset(seed=seed)[0], False, False
            for step in range(getattr(task, "max_steps", getattr(task, "step_limit", STEP_LIMIT))):
                observations.append(np.array(spaces.features(seen)[:_MOST_CURVES], float))
                action = agent.act(seen)
                actions.append(np.ravel(action).astype(float))
                if step % stride == 0 and not fault:
                    try:
                        with guard.calling():
                            frames += filter(None, [_frame(task, environment, width)])
                    except EpisodeError as error:
                        frames, fault = [], _why_undrawn(error)
                with guard.calling():
                    seen, reward, ended, truncated, _ = environment.step(action)
                rewards.append(as_reward(reward))
                if len(frames) > most_frames:
                    frames, stride = frames[::2], 2 * stride
                if ended or truncated:
                    break
            with contextlib.suppress(*[EpisodeError] if fault else []):  # Of a half-made viewer.
                guard.close(environment)
    except EpisodeError as error:
        raise InputError(f"{task.name}: {error}") from None
    table = np.array(observations)
    if not frames:
        stride = -(-len(table) // min(most_frames, 100))
        frames = [_curves(table, end, width) for end in range(len(table), 0, -stride)][::-1]
    rate = environment.metadata.get("render_fps") or _USUAL_RATE
    return Episode(table, np.array(actions), rewards, bool(ended), frames, stride / rate, fault)


def _why_undrawn(error: EpisodeError) -> str:
    cause = error.__cause__ or error
    if re.search("mujoco|OpenGL|GLFW|gladLoadGL", f"{type(cause).__module__} {cause}"):
        reason = "MuJoCo cannot draw without a display. Set MUJOCO_GL to egl or osmesa to see it"
    else:
        reason = f"it could not be drawn ({type(cause).__name__})"
    return f". Its observations are shown as curves, since {reason}"


def _frame(task: Environment, environment: Any, width: int) -> Image.Image | None:
    if environment.render_mode == "rgb_array":
        picture = Image.fromarray(environment.render())
        picture.thumbnail((width, width))
        return picture.quantize(64, Image.Quantize.FASTOCTREE)
    if not (isinstance(task, Dynamics) and (lines := task.lines(environment.state))):
        return None
    picture = Image.new("P", (width, width), "white")
    for place, line in enumerate(np.nan_to_num(lines).clip(-9, 9)):
        points = (line * (1, -1, 1, -1) + 1) * width / 2
        thickness = max(1, width // 100) if place else 1
        ImageDraw.Draw(picture).line(points.tolist(), BLUE if place else GREY, thickness)
    return picture


def _curves(table: Any, end: int, width: int) -> Image.Image:
    """Each observation in a band of its own, up to a step."""
    band, table = width // 8, np.nan_to_num(table)
    picture = Image.new("P", (width, band * table.shape[1]), "white")
    draw, x = ImageDraw.Draw(picture), np.linspace(5, width - 5, len(table))
    for place, values in enumerate(table.T):
        y = band * (place + 0.95 - 0.7 * (values - values.min()) / (np.ptp(values) or 1))
        draw.text((5, band * place), f"input {place}: {values[end - 1]:.3g}", GREY)
        draw.line(np.column_stack([x, y])[:end].ravel().tolist(), COLOURS[place], 2)
    return picture
