"""Lay documents out as a barrel."""

import re
from collections import defaultdict
from typing import Any
from urllib.parse import unquote

import numpy as np
from msgspec import Struct, msgpack
from pyroaring import BitMap
from xxhash import xxh32_intdigest

from invindex.analysis.analyzer import Analyzer
from invindex.analysis.folding import clean, fold
from invindex.analysis.urls import UrlParts, route, url_words, version
from invindex.barrels.barrel import NO_DATE, ROW, Kind, StoredFields
from invindex.barrels.lexicon import write_lexicon
from invindex.barrels.manifest import encode_labels
from invindex.barrels.postings import BODY, DESCRIPTION, FRAGMENT, TITLE, UNINDEXED, URL
from invindex.barrels.text import samples, write_text
from invindex.document import INDEXED_FIELDS, TERM, Document, Section
from invindex.errors import InputError
from invindex.indexing.invert import NO_HITS, Batch
from invindex.kernels.kernel import Array

# The prominence that one hit adds, by the kind of text. Headings go by font size.
PROMINENCE = {BODY: 0, UNINDEXED: 0, TITLE: 12, URL: 6, DESCRIPTION: 3, FRAGMENT: 2, TERM: 6}
PROMINENCE |= {1: 8, 2: 7, 3: 6, 4: 5, 5: 4, 6: 4}
_FIELDS = {URL: "url", TITLE: "title", DESCRIPTION: "description"}
_DOTTED = re.compile(r"[^\W\d]\.[^\W\d]")
_DIGITS = re.compile(r"[\d.]+")


class Prepared(Struct, gc=False):
    """A document that is ready for a barrel. Anything wrong with it has come out by now, and cannot spoil a batch.

    Thousands wait at once, so it holds only tuples, which the garbage collector need not walk again and again.
    """

    runs: tuple[tuple[bytes, int, int], ...]  # text, kind and weight
    stored: bytes
    labels: tuple[tuple[str, str], ...]
    kind: Kind
    row: tuple[Any, ...]
    size: int


def prepare(document: Document) -> Prepared:
    if not 0 <= document.key < 1 << 64:
        raise InputError(f"the id of {document.url} does not fit in 64 unsigned bits")
    if not all(NO_DATE < (date or 0) < -NO_DATE for date in (document.date, document.published)):
        raise InputError(f"the date of {document.url} is out of range")
    if unknown := [name for name in document.unindexed if name not in INDEXED_FIELDS]:
        raise InputError(f"{unknown[0]!r} cannot be left unindexed; choose from {', '.join(INDEXED_FIELDS)}")
    url, title, filetype, lang = map(clean, (document.url, document.title, document.filetype, document.lang))
    aliases, fields = list(map(clean, document.aliases)), {clean(k): clean(v) for k, v in document.fields.items()}
    place, unindexed = UrlParts.of(url), tuple(document.unindexed)
    path = url_words(place.path) + unquote(route(url))
    texts = [(path, URL), (title, TITLE), (document.description, DESCRIPTION), (document.text, BODY)]
    anchors = set()
    for section in [*document.sections, Section("", document.unquoted)] if document.unquoted else document.sections:
        level = min(max(section.level, 1), TERM)
        # A definition's fragment is often its full name. A heading's only repeats it, unless it is a dotted name.
        telling = level == TERM or _DOTTED.search(section.anchor)
        named = FRAGMENT if telling and section.anchor not in anchors else UNINDEXED
        anchors.add(section.anchor)
        texts += (section.anchor, named), (section.title, level), (section.text, BODY)
    runs = [
        (text.encode(errors="replace"), kind, NO_HITS if _FIELDS.get(kind, "text") in unindexed else PROMINENCE[kind])
        for text, kind in texts
    ]
    choices = bool(document.snippet), bool(document.archive), document.id, document.analyzer, unindexed
    published, unquoted = None if document.published is None else int(document.published), bool(document.unquoted)
    stored = msgpack.encode(StoredFields(url, title, aliases, fields, filetype, lang, *choices, published, unquoted))
    kind = place.host, filetype.lower(), lang.lower().replace("_", "-")
    labels = {("site", UrlParts.of(alias).host) for alias in aliases} | {
        *zip(("site", "filetype", "lang"), kind, strict=True)
    }
    labels |= {("." + name.lower(), fold(value).strip()) for name, value in fields.items()}
    size = sum([len(text) for text, _, _ in runs])
    date = NO_DATE if document.date is None else int(document.date)
    name = xxh32_intdigest(_DIGITS.sub("", title).encode()) if title else 0  # versions of a page share it
    row = document.key, date, version(url), 0, name, 0, size, len(stored)
    return Prepared(tuple(runs), stored, tuple(labels), kind, row, size + len(stored) + 200 * len(runs))


def build_barrel(documents: list[Prepared], analyzer: Analyzer) -> dict[str, Array]:
    batch = Batch()
    labels: dict[str, dict[str, BitMap]] = defaultdict(lambda: defaultdict(BitMap))
    for number, document in enumerate(documents):
        batch.begin()
        for run in document.runs:
            batch.add(*run)
        for name, value in document.labels:
            labels[name][value].add(number)
    size = len(batch.text)
    text = write_text([batch.text], samples(lambda start, end: bytes(batch.text[start:end]), size, size), size)
    inverted = batch.invert(analyzer)
    rows = np.array([document.row for document in documents], ROW)
    rows["length"], rows["sketch"] = inverted.lengths, inverted.sketches
    return {
        **inverted.lists,
        **text,
        **write_lexicon(inverted.words, inverted.word_terms),
        **tabulate(rows, [document.kind for document in documents]),
        "milestones": inverted.milestones,
        "first_milestones": inverted.first_milestones,
        "cards": np.frombuffer(b"".join([document.stored for document in documents]), np.uint8),
        "labels": encode_labels(labels),
    }


def tabulate(rows: Array, kinds: list[Kind]) -> dict[str, Array]:
    """The arrays that have an element for each document."""
    order = np.argsort(rows["key"])
    names = {kind: number for number, kind in enumerate(set(kinds))}
    return {
        "rows": rows,
        "sorted_keys": rows["key"][order],
        "by_key": order.astype(np.uint32),
        "kinds": np.fromiter(map(names.__getitem__, kinds), np.uint32),
        "kind_names": np.frombuffer(msgpack.encode(list(names)), np.uint8),
    }
