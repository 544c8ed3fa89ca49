"""The index against Tantivy on the text of some folders of HTML: build time, latency and size.

    python benchmarks/index_speed.py FOLDER... --queries QUERIES.jsonl... [--times 10]

Both engines stem, keep positions and store the text, on one thread. Times are CPU time. Each query is timed once, in
slices that alternate between the engines. `--times` grows the corpus by joining halves of random pages. `page` is a
whole search: ten results with their URLs, snippets and a count. `any`, `all` and `phrase` are the first stage alone. It
needs the `bench` extra.
"""

import argparse
import json
import random
import re
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import tantivy
from selectolax.lexbor import LexborHTMLParser

from invindex import Document, Index, warm_up
from invindex.analysis.languages import ENGLISH

SLICES = 10


def read_pages(folders: list[Path]) -> Iterator[str]:
    for file in (file for folder in folders for file in sorted(folder.rglob("*.html")) if not file.is_symlink()):
        tree = LexborHTMLParser(file.read_text(errors="replace"))
        tree.strip_tags(["script", "style", "nav"])
        if tree.body and len(text := " ".join(tree.body.text(separator=" ").split())) > 200:
            yield text


def corpus(pages: list[str], times: int) -> Iterator[tuple[str, str]]:
    pick = random.Random(1)
    for n in range(times * len(pages)):
        a, b = pick.sample(pages, 2)
        spliced = a[: a.rfind(" ", 0, len(a) // 2)] + b[b.find(" ", len(b) // 2) :] if n >= len(pages) else pages[n]
        yield f"http://corpus.test/{n}", spliced


def make_queries(files: list[Path], pages: list[str]) -> dict[str, list[list[str]]]:
    typed = [json.loads(line)["query"].lower() for file in files for line in file.read_text().splitlines()]
    words = [found for q in typed if (found := [word for word in re.findall("[a-z]+", q) if not ENGLISH.is_stop(word)])]
    pick = random.Random(2)
    runs = [re.findall(r"(?<= )[a-z]+ [a-z]+(?: [a-z]+)?(?= )", page) for page in pick.choices(pages, k=1500)]
    phrases = [pick.choice(found).split() for found in runs if found]
    return {"page": words, "any": words, "all": [found for found in words if len(found) > 1], "phrase": phrases}


def build_ours(folder: Path, documents: Iterable[tuple[str, str]]) -> None:
    with Index(folder) as index, index.writer() as writer:
        for url, text in documents:
            writer.add(Document(url=url, text=text))


def build_theirs(folder: Path, documents: Iterable[tuple[str, str]]) -> None:
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("url", stored=True, tokenizer_name="raw")
    schema.add_text_field("text", stored=True, tokenizer_name="en_stem")
    writer = tantivy.Index(schema.build(), path=str(folder)).writer(500_000_000, 1)
    for url, text in documents:
        writer.add_document(tantivy.Document(url=url, text=text))
    writer.commit()
    writer.wait_merging_threads()


def cpu(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def compare_latency(our_folder: Path, their_folder: Path, queries: dict[str, list[list[str]]]) -> None:
    theirs = tantivy.Index.open(str(their_folder))
    their_searcher = theirs.searcher()

    def ask_ours(kind: str, batch: list[list[str]]) -> None:
        for words in batch:
            text = " ".join(words)
            if kind == "page":
                searcher.search(text)
            else:
                searcher.top(f'"{text}"' if kind == "phrase" else text, 10, "any" if kind == "any" else "all")

    def ask_theirs(kind: str, batch: list[list[str]]) -> None:
        for words in batch:
            text = "+" + " +".join(words) if kind == "all" else " ".join(words)
            query = theirs.parse_query(f'"{text}"' if kind == "phrase" else text, ["text"])
            hits = their_searcher.search(query, 10, count=kind == "page").hits
            if kind == "page":
                snippets = tantivy.SnippetGenerator.create(their_searcher, query, theirs.schema, "text")
                for _, address in hits:
                    snippets.snippet_from_doc(their_searcher.doc(address)).to_html()

    with Index(our_folder) as index, index.searcher() as searcher:
        for kind, batch in queries.items():
            slices = [batch[n::SLICES] for n in range(SLICES)]
            times = [[cpu(partial(ask, kind, part)) for ask in (ask_ours, ask_theirs)] for part in slices]
            timed = len(batch) - len(slices[0])  # the first slice only warms up
            report(f"{kind}, µs a query", *(1e6 * sum(column) / timed for column in zip(*times[1:], strict=True)))


def report(what: str, ours: float, theirs: float) -> None:
    print(f"| {what} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--queries", nargs="+", type=Path, required=True, help="JSON Lines with a `query` in each")
    parser.add_argument("--times", type=int, default=1)
    arguments = parser.parse_args()
    pages = list(read_pages(arguments.folders))
    warm_up()
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        folders = Path(ours), Path(theirs)
        our_build = cpu(lambda: build_ours(folders[0], corpus(pages, arguments.times)))
        print(f"{arguments.times * len(pages):,} pages")
        print("\n| | Firkin | Tantivy | Ratio |\n|---|---|---|---|")
        report("build, s", our_build, cpu(lambda: build_theirs(folders[1], corpus(pages, arguments.times))))
        compare_latency(*folders, make_queries(arguments.queries, pages))
        with Index(ours) as index:
            index.compact()
        report("size, MB", *(sum(file.stat().st_blocks for file in folder.rglob("*")) / 2048 for folder in folders))


if __name__ == "__main__":
    main()
