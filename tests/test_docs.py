import re
import shlex

import pytest

from search.config import descriptions
from search.run.checkpoint import Generation
from tests.builders import ROOT, run_python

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


def test_the_page_of_settings_is_current_and_has_every_key():
    assert PAGES["settings.md"] == descriptions.page()
    for model in descriptions.section_models().values():
        assert descriptions.descriptions(model).keys() == model.model_fields.keys()


def test_every_field_of_the_history_is_documented():
    assert Generation.model_fields.keys() <= set(re.findall(r"`(\w+)`", PAGES["files.md"]))
