import re

import pytest

from search.config.continual import StartingNetwork, Tasks
from search.config.schema import Run
from search.evolution import Evolution
from search.run.checkpoint import Generation
from search.tuning import Tuning
from tests.builders import ROOT, run_python
from wann import Continual, Growth, Training, WeightAgnostic
from wann.control.named import EnvironmentSource
from wann.data.source import DataSource

PAGES = {path.name: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


@pytest.mark.parametrize("page", sorted(name for name in PAGES if "```python" in PAGES[name]))
def test_the_examples_run(page, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", PAGES[page], re.DOTALL)
    assert run_python("\n".join(blocks), cwd=tmp_path)


@pytest.mark.parametrize(
    ("page", "models"),
    [
        ("configuration.md", [DataSource, EnvironmentSource, Training, WeightAgnostic]),
        ("configuration.md", [Evolution, Tuning, Run]),
        ("continual.md", [Continual, Tasks, StartingNetwork, Growth]),
        ("files.md", [Generation]),
    ],
)
def test_every_key_is_documented(page, models):
    documented = set(re.findall(r"`(?:\w+\.)?(\w+)`", PAGES[page]))
    assert {key for model in models for key in model.model_fields} <= documented
