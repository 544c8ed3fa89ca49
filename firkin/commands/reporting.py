"""status, why and report."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from firkin.options import Data, Json, backend, data_folder, existing_folder, print_json
from invindex import FirkinError, InputError

Csv = Annotated[bool, Option("--csv", help="Print CSV.")]
group = typer.Typer(help="Reports for a site's owner.", rich_markup_mode=None)


def status(data: Data = None, json: Json = False) -> None:
    """Show each site's pages, queue, outcomes, freshness and disk use, and how many pages have vectors."""
    from crawler.admin import reports
    from firkin.display import show_status
    from pipelines.embedding.upkeep import vector_progress

    report = reports.status((folder := existing_folder(data)).path)
    report.vectors = vector_progress(folder)
    if not backend(data).shared:  # on a shard, a pin's page may be on another
        report.warnings += _pin_warnings(folder.index)
    (print_json if json else show_status)(report)


def _pin_warnings(index: Path) -> list[str]:
    from invindex import SearchConfig
    from pipelines.support.config import load_table

    if (config := load_table("search", SearchConfig)).pins:
        from api.search.handlers import pin_warnings
        from invindex import Index

        with suppress(FirkinError), Index(index, config) as opened, opened.searcher() as searcher:
            return pin_warnings(searcher)
    return []


def why(
    url: str,
    words: Annotated[list[str] | None, Argument(help="A query, to see why the page ranks where it does.")] = None,
    query: Annotated[str, Option(help="The same, as an option.")] = "",
    data: Data = None,
    json: Json = False,
) -> None:
    """Explain why a page is, or is not, in the results."""
    from crawler.admin import reports
    from firkin.display import show_why

    answer = reports.why(existing_folder(data).path, url, " ".join([query, *(words or [])]).strip())
    (print_json if json else show_why)(answer)


@group.command()
def broken(data: Data = None, json: Json = False, csv: Csv = False) -> None:
    """List dead links, with the pages that hold them."""
    from crawler.admin import reports
    from firkin.display import show_broken, show_broken_as_csv

    links = reports.broken(existing_folder(data).path)
    (print_json if json else show_broken_as_csv if csv else show_broken)(links)


@group.command()
def queries(
    data: Data = None,
    limit: Annotated[
        int | None, Option(min=1, help="Queries in each list.  [default: 20, or all with --json and --csv]")
    ] = None,
    json: Json = False,
    csv: Csv = False,
    judged: Annotated[bool, Option("--judged", help="Print what was opened, for `firkin evaluate`.")] = False,
) -> None:
    """Show what people search for, what finds nothing, and where they open nothing."""
    from api import ServeConfig
    from api.queries import report
    from firkin.display import show_judged, show_queries, show_queries_as_csv
    from pipelines.support.config import load_table

    if json + csv + judged > 1:
        raise InputError("choose one of --json, --csv and --judged")
    if not (folder := data_folder(data).path).is_dir():  # in front of shards it holds no pages
        raise InputError(f"there is no Firkin data in {folder}: name the server's folder with --data")
    days = load_table("serve", ServeConfig).query_log_days
    if judged:
        show_judged(report.judged(folder, days)[:limit])
    else:
        found = report.report(folder, days, limit or (None if json or csv else 20))
        (print_json if json else show_queries_as_csv if csv else show_queries)(found)
