"""Ranking quality on judged queries, by words alone and with the model that `[search]` names.

    python benchmarks/relevance.py sites DATA/index QUERIES.jsonl... [--site NAME=HOST]...
    python benchmarks/relevance.py text FOLDER...

`sites` gives MRR@10, the mean over sites, on an index that a crawl has made. A line of QUERIES has `query`, `relevant`
(paths or URLs) and perhaps `site` and `sections` (the URLs, with fragments, of the right sections).
`text` gives nDCG@10 on collections in BEIR's layout: corpus.jsonl, queries.jsonl and qrels.tsv.
Both first make any vectors that are missing; with FIRKIN_MODEL=none they only search by words.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any
from urllib.parse import unquote, urlsplit

from invindex import Document, Index, SearchConfig, Searcher
from invindex.evaluate import Judged, evaluate
from pipelines.embedding.model import model_of, open_index
from pipelines.support.config import load_table

Measure = Callable[[Searcher, str], float]
PREFIX = "http://collection.test/"


def rows(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_text().splitlines() if line.strip()]


def search_config() -> SearchConfig:
    return load_table("search", SearchConfig)


def query_sets(files: list[Path], sites: list[str]) -> dict[str, list[dict[str, Any]]]:
    hosts = dict(pair.split("=") for pair in sites)
    return {
        file.stem: [row | {"site": hosts.get(row.get("site"), row.get("site", ""))} for row in rows(file)]
        for file in files
    }


def is_right(url: str, query: dict[str, Any]) -> bool:
    found, *wanted = (unquote(urlsplit(one).path).removesuffix("index.html") for one in (url, *query["relevant"]))
    return found in wanted


def mrr(queries: list[dict[str, Any]], searcher: Searcher, rank: str) -> float:
    by_site = defaultdict(list)
    for row in queries:
        by_site[row["site"]].append(Judged(row["query"], row["relevant"], row["site"]))
    return fmean(evaluate(searcher, judged, rank=rank).mrr for judged in by_site.values())


def right_sections(queries: list[dict[str, Any]], searcher: Searcher, rank: str) -> float:
    """Of the queries that a section answers and whose first result is right, the share that link to that section."""
    right = []
    for row in queries:
        wanted = {urlsplit(url).fragment for url in row.get("sections", [])}
        for first in searcher.search(row["query"], site=row["site"], limit=1, rank=rank).results:
            if wanted and "" not in wanted and is_right(first.url, row):
                right.append(first.section is not None and unquote(urlsplit(first.section.url).fragment) in wanted)
    return fmean(right or [0])


def collection(source: Path, folder: Path) -> Measure:
    with Index(folder) as index, index.writer() as writer:
        for row in rows(source / "corpus.jsonl"):
            writer.add(Document(url=PREFIX + row["_id"], title=row["title"], text=row["text"]))
    grades: dict[str, dict[str, float]] = defaultdict(dict)
    for line in (source / "qrels.tsv").read_text().splitlines()[1:]:
        query, document, grade = line.split("\t")
        grades[query][PREFIX + document] = int(grade)
    judged = [Judged(row["text"], grades[row["_id"]]) for row in rows(source / "queries.jsonl")]

    return lambda searcher, rank: evaluate(searcher, judged, rank=rank, syntax=False).ndcg


def report(folder: Path, measures: dict[str, Measure]) -> None:
    config, words = search_config(), search_config().model_copy(update={"model": "none"})
    ways = {"by words": (words, "default"), "rank=bm25": (words, "bm25")}
    if model := model_of(config):
        model.fetch(print)
        with open_index(folder, config) as index:
            index.embed()
        ways = {"with the model": (config, "default")} | ways
    for way, (settings, rank) in ways.items():
        with open_index(folder, settings) as index, index.searcher() as searcher:
            print(f"{way}:", ", ".join(f"{name} {measure(searcher, rank):.3f}" for name, measure in measures.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=["sites", "text"])
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument(
        "--site", action="append", default=[], metavar="NAME=HOST", help="where a named site was crawled"
    )
    arguments = parser.parse_args()
    if arguments.kind == "text":
        for path in arguments.paths:
            with tempfile.TemporaryDirectory() as scratch:
                report(Path(scratch), {path.name: collection(path, Path(scratch))})
        return
    folder, *files = arguments.paths
    measures: dict[str, Measure] = {}
    for name, queries in query_sets(files, arguments.site).items():
        measures[name] = partial(mrr, queries)
        if any(row.get("sections") for row in queries):
            measures[f"right section of {name}"] = partial(right_sections, queries)
    report(folder, measures)


if __name__ == "__main__":
    main()
