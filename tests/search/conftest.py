import sys
from types import SimpleNamespace

import pytest

from search.cli import main


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, which spares the imports, and in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["wann", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return SimpleNamespace(out=out, err=err)

    return run
