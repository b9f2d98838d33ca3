"""A user's own modules, sent as source to workers whose machines do not have them."""

import functools
import importlib.abc
import importlib.util
import site
import sys
import sysconfig
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from workers.cluster import connection

_MOST_BYTES = 20_000_000
_NOT_SENT = "wann", "workers", "search", "__main__", "__mp_main__"


class Modules(NamedTuple):
    """Where a worker finds them. Both ways come last in its search, so they hide nothing."""

    path: list[str]
    sources: Any
    """A reference to each one's file name and text, or None if all workers are on this machine."""

    @classmethod
    def imported_here(cls) -> "Modules":
        import ray

        context = ray.get_runtime_context()
        session = context.get_node_id(), context.get_job_id()
        return cls(list(sys.path), _reference(session, len(sys.modules)))

    def make_importable(self) -> None:
        import ray

        sys.path += [folder for folder in self.path if folder not in sys.path]
        if self.sources is not None and self.sources.hex() not in _finder.seen:
            _finder.sources |= ray.get(self.sources)
            _finder.seen.add(self.sources.hex())
            if _finder not in sys.meta_path:
                sys.meta_path.append(_finder)


@functools.lru_cache(maxsize=1)
def _reference(session: object, num_modules: int) -> Any:
    """Made again for another Ray, and when more has been imported."""
    import ray

    return None if connection.is_embedded() else ray.put(_own_sources())


def _own_sources() -> dict[str, tuple[str, bytes]]:
    """Of the imported modules that are not installed, with the rest of their folders' packages."""
    installed = sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()
    sources, size = {}, 0
    for name, module in list(sys.modules.items()):
        known = getattr(module, "__dict__", {})
        file, top = known.get("__file__"), name.partition(".")[0]
        if top in _NOT_SENT or top == "ray" or not isinstance(file, str):
            continue
        if file.startswith(installed) or not file.endswith(".py"):
            continue
        files = {name: Path(file)}
        if "__path__" in known:  # Its functions may import the others only when they run.
            others = (path for path in Path(file).parent.glob("*.py") if path.stem != "__init__")
            files |= {f"{name}.{path.stem}": path for path in others}
        for module_name, path in files.items():
            if (
                module_name not in sources
                and path.is_file()
                and size + path.stat().st_size <= _MOST_BYTES
            ):
                sources[module_name] = str(path), path.read_bytes()
                size += len(sources[module_name][1])
    return sources


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self) -> None:
        self.sources: dict[str, tuple[str, bytes]] = {}
        self.seen: set[str] = set()

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        is_package = any(module.startswith(f"{name}.") for module in self.sources)
        if is_package or name in self.sources:
            return importlib.util.spec_from_loader(name, self, is_package=is_package)
        return None

    def exec_module(self, module: ModuleType) -> None:
        if found := self.sources.get(module.__name__):  # A folder may have no __init__.py.
            module.__file__, text = found
            exec(compile(text, found[0], "exec"), vars(module))


_finder = _Finder()
