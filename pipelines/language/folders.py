"""The language of each folder of a site, for its pages that are too short to tell.

A theme may declare one language for everything. So a page that declares one follows only those that declare the same.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from pipelines.language.detection import CLEAR, Detected

Languages: TypeAlias = dict[str, dict[str, str]]  # by folder, and then by what a page declares, if anything
VOTERS = 7  # pages that are read for a folder
LOUDEST = 4 * CLEAR  # the most evidence that one page counts for


class Vote(NamedTuple):
    folders: Sequence[str]  # from the root down
    declared: str
    detected: Detected


def voters(folders: Mapping[int, Sequence[str]]) -> list[int]:
    """Of some pages, each with its folders: the first few in each folder, unless one is alone there."""
    members = defaultdict(list)
    for id, names in sorted(folders.items()):
        for name in names:
            members[name].append(id)
    return sorted({id for ids in members.values() if len(ids) > 1 for id in ids[:VOTERS]})


def elect(votes: Iterable[Vote]) -> Languages:
    """The language of each folder that has enough text."""
    tallies: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for folders, declared, detected in votes:
        language = detected.language if detected.clear or not declared else declared
        for folder in folders if language else ():
            for tag in {"", declared}:
                tallies[folder, tag][language] += min(detected.evidence, LOUDEST)
    languages: Languages = {}
    for (folder, tag), tally in tallies.items():
        if tally[winner := max(sorted(tally), key=tally.__getitem__)] >= CLEAR:
            languages.setdefault(folder, {})[tag] = winner
    return languages


def inherited(languages: Languages, folders: Sequence[str], declared: str) -> str:
    """What a short page takes: the language of its nearest folder that has one, or else what it declares."""
    return next(filter(None, (languages.get(folder, {}).get(declared) for folder in folders[::-1])), declared)


def changes(old: Languages, new: Languages, folders: Sequence[str]) -> bool:
    """Whether a short page in these folders could take another language now."""
    tags = {tag for folder in folders for languages in (old, new) for tag in languages.get(folder, ())}
    return any(inherited(old, folders, tag) != inherited(new, folders, tag) for tag in tags)
