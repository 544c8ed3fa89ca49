"""Anchor text and PageRank: stored by key, so that they outlive a document's barrel, and inverted beside each barrel.

Each link pass stores a new edition of them. It is written a piece at a time, and counts once the manifest names it.
"""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from invindex.analysis.analyzer import Analyzer
from invindex.analysis.folding import clean
from invindex.barrels.barrel import ANCHOR_TEXTS
from invindex.barrels.manifest import Parts
from invindex.barrels.postings import ANCHOR
from invindex.document import Inlinks
from invindex.indexing.invert import Batch
from invindex.storage.store import Store, Transaction
from invindex.storage.table import Table, pack

INLINKS: Table[Inlinks] = Table(b"i", Inlinks)  # under an edition and a key
PIECE = 20_000  # documents' inlinks in one transaction, which holds what it writes in memory


def store_edition(store: Store, edition: int, inlinks: Iterable[Inlinks]) -> bool:
    """False if there are none."""
    rest, stored = iter(inlinks), False
    while piece := list(map(_trim, islice(rest, PIECE))):
        with store.write() as txn:
            for links in piece:
                INLINKS.put(txn, pack(edition, links.id), links)
        stored = True
    return stored


def erase_editions(txn: Transaction, but: int) -> None:
    cursor, kept = txn.cursor(), INLINKS.prefix + pack(but)
    for start in (INLINKS.prefix, INLINKS.prefix + pack(but + 1)):
        cursor.set_range(start)
        while (key := bytes(cursor.key())).startswith(INLINKS.prefix) and not key.startswith(kept):
            cursor.delete()


def write_anchors(txn: Transaction, edition: int, keys: list[int], analyzer: Analyzer) -> Parts:
    """The anchor barrel of these documents. A text is indexed once, and counts by the logarithm of its uses."""
    batch, ranks = Batch(), []
    for key in keys:
        links = INLINKS.get(txn, pack(edition, key)) or Inlinks(key)
        batch.begin()
        ranks.append(links.rank)
        for text, pages in links.anchors:
            batch.add(text.encode(), ANCHOR, pages.bit_length())
    return Parts().write(txn, batch.invert(analyzer).lists | {"ranks": np.array(ranks, np.float32)})


def _trim(links: Inlinks) -> Inlinks:
    anchors = sorted([(-int(pages), clean(text[:200])) for text, pages in links.anchors if pages > 0])[:ANCHOR_TEXTS]
    rank = min(float(links.rank), 1e30) if links.rank > 0 else 0.0
    return Inlinks(links.id, rank, [(text, -pages) for pages, text in anchors])
