"""`--help`, `wann init`, and configs by name."""

import shlex
from pathlib import Path

import pytest
import typer

from search.cli.commands import app
from search.config.reading import SHIPPED, load_config
from tests.builders import run_python


def commands(command=None, words=()):
    command = command or typer.main.get_command(app)
    yield words, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, (*words, name))


@pytest.mark.parametrize("words", dict(commands()), ids=" ".join)
def test_every_help_has_an_example_with_options_that_exist(cli, words):
    text, known = cli(*words, "--help").out, dict(commands())
    examples = [shlex.split(part) for part in text.split("\n\n") if "Example: wann" in part]
    assert examples
    for _, _, *example in examples:
        command = known.get(tuple(example[:2])) or known[example[0],]
        options = {name for parameter in command.params for name in parameter.opts}
        assert {word for word in example if word.startswith("--")} <= options


@pytest.mark.parametrize("shipped", sorted(SHIPPED.glob("*.yaml")), ids=lambda path: path.stem)
def test_init_writes_the_same_config_with_comments(cli, shipped):
    cli("init", f"--from={shipped.stem}")
    assert load_config(Path("wann.yaml")) == load_config(shipped)
    assert all("#" in line for line in Path("wann.yaml").read_text().splitlines() if ": " in line)
    assert "already exists" in cli("init", status=2).err


def test_a_mistyped_name_lists_the_shipped_configs(cli):
    assert "mnist-guided" in cli("search", "mnist-giuded", status=2).err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "a0: &a0 [x, x]\n"
            + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12)),
            "more than 20,000 values",
        ),
        ("a: &a [*a]", "contains itself"),
        ("a: " + "[" * 5000 + "]" * 5000, "nested more than 16"),
        ("#" * 200_000, "over the limit"),
    ],
    ids=["alias bomb", "cycle", "nesting", "size"],
)
def test_a_config_past_a_limit_is_refused(cli, text, message):
    Path("odd.yaml").write_text(text)
    assert message in cli("search", "odd.yaml", status=2).err


def test_the_list_of_commands_imports_no_numerical_library():
    script = """
import atexit, sys
from search.cli import main
atexit.register(lambda: print(*sys.modules))
sys.argv = ["wann", "--help"]
main()"""
    words = run_python(script).split()
    assert set(typer.main.get_command(app).commands) <= set(words)
    assert "numpy" not in words
