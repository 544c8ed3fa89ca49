"""What several commands share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from pipelines.repository.folder import DataFolder

Data = Annotated[Path | None, Option(metavar="DIR", help="The data folder.  [default: ./data]")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Host = Annotated[str | None, Option(help="The address to listen on.  [default: 127.0.0.1]")]
Port = Annotated[int | None, Option(help="The port to listen on.  [default: 8000]")]


def data_folder(data: Path | None) -> "DataFolder":
    from crawler.config import load_config
    from pipelines.repository.folder import DataFolder

    return DataFolder(load_config({"data": data}).data)


def is_worker(folder: "DataFolder") -> bool:
    """Whether this is a machine of a cluster that has no shard's data."""
    return bool(os.environ.get("REDIS_URL")) and not folder.repository.store.exists()


def print_json(value: object) -> None:
    """In ASCII, so that nothing in it can act on a terminal."""
    import json

    from msgspec import to_builtins

    print(json.dumps(to_builtins(value), indent=2).replace("\x7f", "\\u007f"))


def tell(as_json: bool, sentence: str, **facts: object) -> None:
    from pipelines.support.terminal import plain

    if as_json:
        print_json(facts)
    else:
        print(plain(sentence))


def size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 1000 or unit == "GB":
            break
        count /= 1000
    return f"{count:,.{int(unit != 'B' and count < 10)}f} {unit}"
