"""Importing by name: a package's heavy exports when they are first used, and a user's plug-ins."""

import pkgutil
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any


def lazy_exports(package: str, homes: dict[str, str]) -> Callable[[str], Any]:
    """A `__getattr__` for a package. `homes` gives each name's module."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(homes[name], package), name)

    return find


def load_plugin(path: str, folder: Path | None) -> Any:
    """What "module:name" or "module.name" names. The module may be installed, or lie in `folder`."""
    if folder and str(folder := folder.absolute()) not in sys.path:
        sys.path.append(str(folder))
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:  # importing runs the user's code
        raise ValueError(f"cannot load {path}: {error}") from error
