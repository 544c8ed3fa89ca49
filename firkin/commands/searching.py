"""serve, shard, mcp, search and evaluate."""

import gc
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from firkin.options import Data, Host, Json, Port, backend, data_folder, existing_folder, print_json
from invindex import InputError
from pipelines.support.terminal import plain, say

if TYPE_CHECKING:
    from invindex import Searcher

Rank = Annotated[str, Option(help="default, bm25, morris, or one of your own.")]


def serve(
    data: Data = None,
    host: Host = None,
    port: Port = None,
    shards: Annotated[str, Option(metavar="URLS", help="Search these shards, with commas between.")] = "",
) -> None:
    """Serve the search page and the REST API."""
    import api
    from pipelines.support.config import load_table

    config = load_table("serve", api.ServeConfig, {"host": host, "port": port})
    api.serve(data_folder(data).path, config, shards=shards.replace(",", " ").split())


def shard(
    number: Annotated[int, Option(help="Which shard this is, from 0.")],
    of: Annotated[int, Option(min=1, help="How many shards there are.")],
    data: Data = None,
    host: Host = None,
    port: Port = None,
) -> None:
    """Store, index and search one shard of a cluster."""
    import api
    from crawler.cluster.backend import ClusterBackend
    from crawler.cluster.shard import consuming
    from firkin.supervisor import failing_together
    from pipelines.support.config import load_table

    config, folder = load_table("serve", api.ServeConfig, {"host": host, "port": port}), data_folder(data)
    if not isinstance(cluster := backend(data), ClusterBackend):
        raise InputError("a shard needs the variable REDIS_URL")
    if not config.cluster_token:
        raise InputError("a shard needs the variable FIRKIN_CLUSTER_TOKEN")
    with failing_together() as fail, consuming(cluster.connect(patience=math.inf), folder, number, of, fail):
        api.serve_shard(folder.path, config, number=number, of=of)


def mcp(data: Data = None) -> None:
    """Offer `search` and `fetch` to an assistant: an MCP server on standard input and output."""
    from api import ServeConfig
    from api.app import local_service
    from api.mcp.stdio import serve_stdio
    from pipelines.support.config import load_table

    folder = existing_folder(data)
    serve_stdio(local_service(folder.path, load_table("serve", ServeConfig, {"workers": 0}), None))


def search(
    words: Annotated[list[str], Argument(help="The query.")],
    data: Data = None,
    site: Annotated[list[str] | None, Option(help="Only this host, with a path if you like.")] = None,
    limit: int = 10,
    offset: int = 0,
    match: Annotated[str, Option(help="auto, all or any.")] = "auto",
    group: Annotated[str, Option(help="similar, host or none.")] = "similar",
    sort: Annotated[str, Option(help="relevance, or date for the newest first.")] = "relevance",
    within: Annotated[str | None, Option(help="Only pages of the last week, month or year.")] = None,
    rank: Rank = "default",
    syntax: Annotated[bool, Option(help="Read quotes, minus signs and filters.")] = True,
    correct: Annotated[bool, Option(help="Repair unknown words.")] = True,
    explain: Annotated[bool, Option("--explain", help="Show each signal's part of the score.")] = False,
    json: Json = False,
) -> None:
    """Search from the terminal."""
    gc.disable()  # it would only walk the modules, again and again as they load and once more at the end
    from firkin.display import show_results
    from invindex.request import SearchRequest

    request = SearchRequest.of(
        " ".join(words), site=site or (), limit=limit, offset=offset, match=match, group=group, rank=rank,
        syntax=syntax, correct=correct, explain=explain, sort=sort, within=within,
    )  # fmt: skip
    with _searcher(data) as searcher:
        found = searcher.answer(request)
    if json:
        print_json(found)
    else:
        show_results(found, offset)
    gc.freeze()


def evaluate(
    file: Annotated[Path, Argument(help='JSON Lines of {"query", "relevant": [URL or path], "site"}.')],
    data: Data = None,
    rank: Rank = "default",
    json: Json = False,
) -> None:
    """Score your own judged queries, to check a change of settings."""
    import invindex.evaluate
    from pipelines.sources.judgements import read_judgements

    judged = read_judgements(file)
    with _searcher(data) as searcher:
        scores = invindex.evaluate.evaluate(searcher, judged, rank=rank)
    if json:
        print_json(scores)
        return
    for outcome in scores.outcomes:
        if outcome.rank != 1:
            place = f"rank {outcome.rank}" if outcome.rank else "not in the top 10"
            print(plain(f"{outcome.query}: {place}; first is {outcome.first or 'nothing'}"))
    print(f"MRR@10 {scores.mrr:.3f}, nDCG@10 {scores.ndcg:.3f} over {len(scores.outcomes)} queries")


@contextmanager
def _searcher(data: Path | None) -> Iterator["Searcher"]:
    from invindex import SearchConfig
    from pipelines.embedding.model import open_index
    from pipelines.support.config import load_table

    folder = existing_folder(data)
    with open_index(folder.index, load_table("search", SearchConfig)) as index, index.searcher() as searcher:
        if lag := folder.lag():
            say(lag)
        yield searcher
