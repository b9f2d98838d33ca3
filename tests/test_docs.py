import pkgutil
import re
import shlex

import pytest

import search
import wann
import workers
from docs import generate
from search.config import descriptions
from search.run.checkpoint import HistoryRow
from search.strategies.evolution import STRATEGIES
from tests.builders import ROOT, run_python, run_script

PAGES = {path.name: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
PUBLIC = {name: pkgutil.resolve_name(name) for own in generate.API.values() for name in own}


@pytest.mark.parametrize("page", sorted(name for name in PAGES if "```python" in PAGES[name]))
def test_the_examples_run(page, tmp_path):
    """A page's Python and console blocks, in their order and in one process.

    Searches run without Ray, whose start would take most of their time.
    """
    script = ["from search.cli.commands import app"]
    for kind, code in re.findall(r"```(python|console)\n(.*?)```", PAGES[page], re.DOTALL):
        if kind == "console":
            commands = [shlex.split(line.removeprefix("$ wann ")) for line in code.splitlines()]
            commands = [own + ["--workers=0"] * (own[0] == "search") for own in commands]
            code = "\n".join(
                f"assert not app({words}, standalone_mode=False)" for words in commands
            )
        script.append(code)
    assert run_script("\n".join(script), tmp_path)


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


@pytest.mark.parametrize("page", generate.PAGES)
def test_the_reference_is_current(page):
    assert PAGES[page] == generate.PAGES[page]()


def test_the_reference_has_every_public_name_with_its_arguments_and_an_example():
    packages = wann, workers, search
    names = {f"{own.__name__}.{name}" for own in packages for name in own.__all__}
    assert PUBLIC.keys() == names - {"wann.BIAS"}
    for name, thing in PUBLIC.items():
        _, arguments, example = generate.parts(thing)
        assert example or issubclass(thing, Exception), name
        if generate.takes_arguments(thing):
            described = {word for key in arguments for word in key.split(", ")}
            assert described == {own.name for own in generate.parameters(thing)}, name


def test_the_examples_of_the_reference_give_what_they_show(tmp_path, monkeypatch):
    """The service comes before the examples that start a Ray, since it needs its own."""
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "api.txt").write_text(PAGES["api.md"].replace("```", "\n"), "utf-8")
    script = "import doctest; print(doctest.testfile('api.txt', False, encoding='utf-8'))"
    output = run_python(script, cwd=tmp_path)
    assert re.fullmatch(r"TestResults\(failed=0, attempted=\d{3}\)\n", output), output


def test_every_setting_is_described():
    for model in [*descriptions.section_models().values(), *STRATEGIES]:
        assert descriptions.descriptions(model).keys() == model.model_fields.keys() - {"overhead"}


def test_every_field_of_the_history_is_documented():
    fields = {name.replace("_score", "_accuracy") for name in HistoryRow.model_fields}
    assert fields <= set(re.findall(r"`(\w+)`", PAGES["files.md"]))
