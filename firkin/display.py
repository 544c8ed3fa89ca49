"""Results and reports for a terminal. Whatever came from a page passes through `plain`."""

import csv
import html
import json
import re
import sys
import textwrap
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from firkin.options import size
from invindex import Results, VectorProgress
from pipelines.support.terminal import plain, say

if TYPE_CHECKING:
    from api.queries.report import Queries
    from crawler.admin.reports import BrokenLink, Status, Why
    from invindex.evaluate import Judged

LOG_EVERY = 10.0  # seconds


def show_results(found: Results, offset: int) -> None:
    notes = {"Showing results for": found.corrected, "Without": " ".join(found.dropped)}
    for label, words in (notes | {"Excluding": " ".join(found.excluded)}).items():
        if words:
            print(f"{label}: {plain(words)}")
    for number, result in enumerate(found.results, offset + 1):
        title = result.title + (f" › {result.heading}" if result.heading else "")
        typer.secho(f"{number:>2}. {plain(title)}{' (pinned)' * result.pinned}", bold=True)
        day = "" if result.date is None else time.strftime("  %Y-%m-%d", time.gmtime(result.date))
        typer.echo(typer.style(f"    {plain(result.section.url if result.section else result.url)}", fg="cyan") + day)
        parts = [plain(html.unescape(part)) for part in re.split("</?mark>", result.snippet)]
        typer.echo("    " + "".join(typer.style(p, fg="yellow") if n % 2 else p for n, p in enumerate(parts)))
        if result.explanation:
            print(f"    {result.score:.2f} = {_signals(result.explanation)}")
        print()
    print(f"{'' if found.total_exact else 'About '}{found.total:,} result{'s' * (found.total != 1)}")


def show_status(status: "Status") -> None:
    stores = ", ".join(f"{name} {size(count)}" for name, count in status.disk.items())
    print(f"{status.pages:,} pages, {status.queued:,} queued; {'a' if status.running else 'no'} crawl is running")
    print(f"Disk: {stores}")
    if status.outdated:
        print("The index was made with older analyzers; `firkin reindex` would help to search each language well")
    for warning in status.warnings:
        print(f"Warning: {plain(warning)}")
    if vectors := status.vectors:
        print(f"Meaning: {vectors}")
        if vectors.problem:
            print(plain(f"Searching by words alone, because {vectors.problem}"))
        elif vectors.complete < vectors.pages:
            print("`firkin embed` makes the rest, as a server does in the background")
    for alert in status.alerts:
        typer.secho("\n" + plain(f"{alert.site} {alert.problem}"), bold=True, fg="red")
        causes = [f"{count:,}: {cause}" for cause, count in alert.causes.items()]
        _facts(causes=causes, such_as=alert.examples, what_now=alert.remedy)
    for site in status.sites:
        typer.secho(f"\n{plain(site.site or 'files')}", bold=True)
        freshness = f"{site.stale:,} stale, {site.due:,} due; the oldest was fetched {_when(site.oldest_fetch)}"
        _facts(
            pages=f"{site.pages:,} ({size(site.bytes)} stored)",
            queued=f"{site.queued:,}",
            outcomes=", ".join(f"{count:,} {name}" for name, count in site.outcomes.items()),
            freshness=freshness if site.oldest_fetch else "",
            held=f"{site.held:,} changes" if site.held else "",
        )
    if status.removed:
        print("\nRemoved for good:", *map(plain, status.removed), sep="\n  ")


@contextmanager
def embedding_bar() -> Iterator[Callable[[VectorProgress], None]]:
    """Gives the function that moves it. Where there is no terminal to redraw, it writes a line now and then."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console, told = Console(stderr=True), time.monotonic()
    bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console, transient=True)
    tasks = {name: bar.add_task(name) for name in ("First vectors", "Whole pages")}

    def show(progress: VectorProgress) -> None:
        nonlocal told
        if console.is_terminal:
            bar.start()
            for task, done in zip(tasks.values(), (progress.started, progress.complete), strict=True):
                bar.update(task, completed=done, total=progress.pages)
        elif time.monotonic() > told + LOG_EVERY:
            told = time.monotonic()
            print(progress, file=sys.stderr)

    try:
        yield show
    finally:
        if console.is_terminal:
            bar.stop()


def show_why(why: "Why") -> None:
    if why.asked:
        print(plain(f"{why.asked} is known under another spelling:"))
    typer.secho(plain(why.url), bold=True)
    _facts(
        outcome=f"{why.outcome}: {why.reason}".replace("`", '"'),
        indexed=("yes, but stale" if why.stale else "yes") if why.indexed else "no",
        robots=why.robots_line,
        last_fetch=_when(why.last_fetch),
        last_read=_when(why.last_read),
        next_visit=_when(why.next_visit),
        linked_from=why.linked_from[:10] + [f"and {why.backlinks - 10:,} more"] * (why.backlinks > 10),
    )
    if page := why.extracted:
        _facts(
            title=page.title,
            content=f"{page.filetype} {page.lang}".strip() + f", {page.words:,} words, {page.links:,} links",
            sections=textwrap.shorten("; ".join(page.sections), 300),
            fields=" ".join(f"{name}:{value}" for name, value in page.fields.items()),
            text=page.text[:300],
        )
    if ranking := why.ranking:
        _facts(
            rank=str(ranking.rank or "not among the results"),
            folded_into=ranking.folded_into,
            score=f"{ranking.score:.2f} = {_signals(ranking.signals)}" if ranking.score else "",
            lacks=" ".join(ranking.missing),
        )


def show_broken(links: list["BrokenLink"]) -> None:
    for link in links:
        places = [*link.sources, *link.listings, *["the list of seeds"] * link.seed]
        print(plain(f"{link.url}  {link.outcome} ({link.detail})"), *map(plain, places), sep="\n    on ")
    print(f"{len(links):,} broken link{'s' * (len(links) != 1)}")


def show_broken_as_csv(links: list["BrokenLink"]) -> None:
    writer = csv.writer(sys.stdout)
    writer.writerow(["url", "outcome", "detail", "source"])
    for link in links:
        for source in [*link.sources, *link.listings] or [""]:
            writer.writerow(map(_cell, [link.url, link.outcome, link.detail, source]))


def show_queries(report: "Queries") -> None:
    if not report.days:
        print("No query has been logged" if report.kept_days else "The query log is off: query_log_days is 0")
        return
    most = max(day.searches for day in report.days) or 1
    typer.secho(f"{'Day (UTC)':<10}  {'Searches':>9}  {'No result':>9}  {'Opened':>9}", bold=True)
    for day in report.days:
        bar = "#" * round(30 * day.searches / most)
        print(f"{day.day}  {day.searches:>9,}  {day.no_results:>9,}  {day.opened:>9,}  {bar}".rstrip())
    lists = {"Top queries": report.top, "With no result": report.no_results, "With nothing opened": report.not_opened}
    for heading, queries in lists.items():
        if queries:
            typer.secho(f"\n{'Searches':>9}  {'Results':>9}  {'Opened':>9}  {heading}", bold=True)
        for query in queries:
            sites = f"  (on {', '.join(query.sites)})" * bool(query.sites)
            print(f"{query.count:>9,}  {query.results:>9,}  {query.opened:>9,}  {plain(query.query + sites)}")


def show_queries_as_csv(report: "Queries") -> None:
    writer = csv.writer(sys.stdout)
    writer.writerow(["query", "count", "results", "opened", "most_opened", "sites"])
    for query in report.top:
        page, sites = next(iter(query.pages), ""), " ".join(query.sites)
        writer.writerow([_cell(query.query), query.count, query.results, query.opened, _cell(page), _cell(sites)])


def show_judged(judged: list["Judged"]) -> None:
    for row in judged:
        print(json.dumps({"query": row.query, "relevant": row.relevant, "site": row.site}).replace("\x7f", "\\u007f"))
    if not judged:
        say("the query log has no opened result, so there is nothing to judge")


def _cell(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, also after a semicolon, where some split columns."""
    return re.sub(r"(^|;)(?=[\s\"]*[=+@-])", r"\1'", plain(text))


def _facts(**facts: str | list[str] | None) -> None:
    for name, value in facts.items():
        lines = [value] if isinstance(value, str) else value or []
        for number, line in enumerate(filter(None, lines)):
            print(f"  {'' if number else name.replace('_', ' '):<12} {plain(line)}")


def _signals(parts: dict[str, float]) -> str:
    return " + ".join(f"{value:.2f} {plain(name)}" for name, value in parts.items() if value)


def _when(moment: float | None) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment)) if moment else ""
