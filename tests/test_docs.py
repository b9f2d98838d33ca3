import re
import shlex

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
    """A page's Python and console blocks, in their order and in one process."""
    script = ["from search.cli.commands import app"]
    for kind, code in re.findall(r"```(python|console)\n(.*?)```", PAGES[page], re.DOTALL):
        if kind == "console":
            commands = [shlex.split(line.removeprefix("$ wann ")) for line in code.splitlines()]
            code = "\n".join(
                f"assert not app({words}, standalone_mode=False)" for words in commands
            )
        script.append(code)
    assert run_python("\n".join(script), cwd=tmp_path)


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        folder = ROOT if page == "README.md" else ROOT / "docs"
        for file, anchor in re.findall(r"\]\(([\w./]*)#?([\w-]*)\)", text):
            assert (folder / file).exists()
            if anchor:
                titles = re.findall(r"^#+ (.*)", (folder / (file or page)).read_text(), re.M)
                assert anchor in [
                    re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles
                ]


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
