"""A project's own `pipelines.py` or `api.py` has the name of one of Firkin's packages, and Python can import only one.

This imports none of them, since they are what may be hidden.
"""

import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

NAMES = ("api", "crawler", "firkin", "invindex", "pipelines")
MARKS = ("scrapy.cfg", "firkin.toml")  # of a project's folder


@cache
def warn_of_clashes() -> None:
    """One line for each clash in the project that the current folder is part of. It exits if ours is the hidden one."""
    here = Path.cwd()
    project = next(
        (folder for folder in [here, *here.parents] if any(map(Path.exists, map(folder.joinpath, MARKS)))), None
    )
    if ((folder := project or here) / "crawler" / Path(__file__).name).exists():
        return  # Firkin's own source
    for name in NAMES:
        for file in filter(Path.exists, [folder / f"{name}.py", folder / name / "__init__.py"]):
            line = (
                f"firkin: your {file.relative_to(folder)} has the name of Firkin's package `{name}`, "
                "and only one of them can be imported: rename yours, or move it into a package"
            )
            hides_ours = (spec := find_spec(name)) and spec.origin and file.samefile(spec.origin)
            if hides_ours and name != "api":  # a crawl does without that one
                sys.exit(line)
            if project or hides_ours:
                print(line, file=sys.stderr)
