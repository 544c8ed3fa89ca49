"""status, why and report."""

from typing import Annotated

import typer
from typer import Argument, Option

from firkin.options import Data, Json, existing_folder, print_json

group = typer.Typer(help="Reports for a site's owner.", rich_markup_mode=None)


def status(data: Data = None, json: Json = False) -> None:
    """Show each site's pages, queue, outcomes, freshness and disk use, and how many pages have vectors."""
    from crawler.admin import reports
    from firkin.display import show_status
    from pipelines.embedding.upkeep import vector_progress

    report = reports.status((folder := existing_folder(data)).path)
    report.vectors = vector_progress(folder)
    (print_json if json else show_status)(report)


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
def broken(
    data: Data = None, json: Json = False, csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False
) -> None:
    """List dead links, with the pages that hold them."""
    from crawler.admin import reports
    from firkin.display import show_broken, show_broken_as_csv

    links = reports.broken(existing_folder(data).path)
    (print_json if json else show_broken_as_csv if csv else show_broken)(links)
