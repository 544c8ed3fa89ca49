"""Ranking quality on judged queries, and what each signal adds to it.

    python benchmarks/relevance.py sites DATA/index QUERIES.jsonl... [--site NAME=HOST]... [--signals]
    python benchmarks/relevance.py text FOLDER... [--signals]

`sites` gives MRR@10, the mean over sites, on an index that a crawl has made. A line of QUERIES has `query`, `relevant`
(paths or URLs) and perhaps `site` and `sections` (the URLs, with fragments, of the right sections).
`text` gives nDCG@10 on collections in BEIR's layout: corpus.jsonl, queries.jsonl and qrels.tsv.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any
from urllib.parse import unquote, urlsplit

from invindex import Document, Index, SearchConfig
from invindex.evaluate import Judged, evaluate
from invindex.rankers import WEIGHTS

Measure = Callable[[SearchConfig, str], float]
PREFIX = "http://collection.test/"


def rows(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_text().splitlines() if line.strip()]


def mrr(folder: Path, queries: list[dict[str, Any]], config: SearchConfig, rank: str) -> float:
    by_site = defaultdict(list)
    for row in queries:
        by_site[row["site"]].append(Judged(row["query"], row["relevant"], row["site"]))
    with Index(folder, config) as index, index.searcher() as searcher:
        return fmean(evaluate(searcher, judged, rank=rank).mrr for judged in by_site.values())


def right_sections(folder: Path, queries: list[dict[str, Any]]) -> Iterator[bool]:
    """For each query that a section answers and whose first result is right: whether it links to that section."""
    with Index(folder) as index, index.searcher() as searcher:
        for row in queries:
            wanted = {urlsplit(url).fragment for url in row.get("sections", [])}
            judged = Judged(row["query"], row["relevant"], row["site"])
            if wanted and "" not in wanted and evaluate(searcher, [judged]).mrr == 1:
                section = searcher.search(judged.query, site=judged.site, limit=1).results[0].section
                yield section is not None and unquote(urlsplit(section.url).fragment) in wanted


def collection(source: Path, folder: Path) -> Measure:
    with Index(folder) as index, index.writer() as writer:
        for row in rows(source / "corpus.jsonl"):
            writer.add(Document(url=PREFIX + row["_id"], title=row["title"], text=row["text"]))
    grades: dict[str, dict[str, float]] = defaultdict(dict)
    for line in (source / "qrels.tsv").read_text().splitlines()[1:]:
        query, document, grade = line.split("\t")
        grades[query][PREFIX + document] = int(grade)
    judged = [Judged(row["text"], grades[row["_id"]]) for row in rows(source / "queries.jsonl")]

    def ndcg(config: SearchConfig, rank: str) -> float:
        with Index(folder, config) as index, index.searcher() as searcher:
            return evaluate(searcher, judged, rank=rank, syntax=False).ndcg

    return ndcg


def table(measures: dict[str, Measure], signals: bool) -> None:
    variants = {"default": (SearchConfig(), "default")}
    if signals:
        variants |= {f"`rank={rank}`": (SearchConfig(), rank) for rank in ("bm25", "morris")}
        for name, weight in list(WEIGHTS.items())[1:]:
            label = f"without `{name}`" if weight else f"with `{name}` at 0.5"
            variants[label] = SearchConfig(weights={name: 0 if weight else 0.5}), "default"
    print("| |", " | ".join(measures), "|\n" + "|---" * (len(measures) + 1) + "|")
    for label, variant in variants.items():
        print(f"| {label} |", " | ".join(f"{measure(*variant):.3f}" for measure in measures.values()), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=["sites", "text"])
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument(
        "--site", action="append", default=[], metavar="NAME=HOST", help="where a named site was crawled"
    )
    parser.add_argument("--signals", action="store_true", help="also try the other rankers, and each signal left out")
    arguments = parser.parse_args()
    if arguments.kind == "text":
        with tempfile.TemporaryDirectory() as scratch:
            table(
                {path.name: collection(path, Path(scratch, path.name)) for path in arguments.paths}, arguments.signals
            )
        return
    folder, *files = arguments.paths
    hosts = dict(pair.split("=") for pair in arguments.site)
    sets = {
        file.stem: [row | {"site": hosts.get(row.get("site"), row.get("site", ""))} for row in rows(file)]
        for file in files
    }
    table({name: partial(mrr, folder, queries) for name, queries in sets.items()}, arguments.signals)
    for name, queries in sets.items():
        if right := list(right_sections(folder, queries)):
            print(f"{name}: the right section for {fmean(right):.1%} of {len(right)} queries")


if __name__ == "__main__":
    main()
