"""Commands for whoever writes the repository. Applying one twice does no harm."""

from typing import TypeAlias

from msgspec import Struct

from pipelines.repository import holds
from pipelines.repository.record import Change
from pipelines.repository.writer import RepositoryWriter


class Put(Struct, tag="Put"):
    """Changes that the operator asked for. They are never staged."""

    changes: list[Change]


class Hold(Struct, tag="Hold"):
    """Changes that are to wait for an `Accept`."""

    changes: list[Change]


class Ban(Struct, tag="Ban"):
    pattern: str


class Unban(Struct, tag="Unban"):
    pattern: str


class Accept(Struct, tag="Accept"):
    site: str = ""


Command: TypeAlias = Put | Hold | Ban | Unban | Accept


def apply(writer: RepositoryWriter, command: Command) -> None:
    match command:
        case Put(changes):
            for change in changes:
                writer.put(change)
        case Hold(changes):
            for change in changes:
                writer.hold(change)
        case Ban(pattern):
            writer.ban(pattern)
        case Unban(pattern):
            writer.unban(pattern)
        case Accept(site):
            holds.accept(writer, site)
