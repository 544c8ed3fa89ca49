"""Orders for whoever writes the repository. Obeying one twice does no harm."""

from typing import TypeAlias

from msgspec import Struct

from pipelines.repository import holds
from pipelines.repository.record import Change
from pipelines.repository.writer import Editor


class Put(Struct, tag=True):
    """Changes that the operator asked for. They are never staged."""

    changes: list[Change]


class Ban(Struct, tag=True):
    pattern: str


class Unban(Struct, tag=True):
    pattern: str


class Accept(Struct, tag=True):
    site: str = ""


Note: TypeAlias = Put | Ban | Unban | Accept


def obey(editor: Editor, note: Note) -> None:
    match note:
        case Put(changes):
            for change in changes:
                editor.put(change)
        case Ban(pattern):
            editor.ban(pattern)
        case Unban(pattern):
            editor.unban(pattern)
        case Accept(site):
            holds.accept(editor, site)
