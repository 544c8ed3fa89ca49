"""Weigh a query's words as the sites that it is about use them.

It is about those that a `site` filter chooses, or else those that one of its words names, as in "sort a list in
python". A word names a site if the front page or the host has it, and so do many of its pages but few of the others.
"""

from msgspec.structs import replace

from invindex.query.plan import Counts, Plan
from invindex.search.messages import SiteUsage, Use
from invindex.search.shardset import ShardSet

FEWEST_PAGES = 20  # of a site whose use of words tells anything
WIDESPREAD = 0.4  # the share of its pages that have its name
CONTRAST = 4  # times the share elsewhere


def localise(shards: ShardSet, plan: Plan, counts: Counts) -> tuple[Plan, Counts]:
    """A word that is common on those sites counts for little, and their name for nothing. Named sites are favoured."""
    if len(plan.wanted) < 2:
        return plan, counts
    words = [term.spelling for term in plan.terms[: plan.scoring]]
    sites = _merged(list(shards.ask(Use(words, plan.filters)).values()))
    names = {
        n: named for n, term in enumerate(plan.terms[: plan.scoring]) if term.weight and (named := _named(n, sites))
    }
    if len(names) >= len(plan.wanted):  # then the name is what is sought
        names = {}
    chosen = set().union(*names.values()) or (set(sites) if any(f.name == "site" for f in plan.filters) else set())
    pages, frequencies = sum(sites[host].pages for host in chosen), counts.frequencies.copy()
    if pages < FEWEST_PAGES:
        return plan, counts
    for n in range(len(words)):
        share = 1 if n in names else sum(sites[host].frequencies[n] for host in chosen) / pages
        frequencies[2 * n] = max(frequencies[2 * n], round(share * counts.documents))
    favoured = tuple(sorted(chosen)) if len(chosen) < len(sites) else ()
    return replace(plan, favoured=favoured), replace(counts, frequencies=frequencies)


def _named(n: int, sites: dict[str, SiteUsage]) -> set[str]:
    named = {
        host
        for host, site in sites.items()
        if n in site.names and site.pages >= FEWEST_PAGES and site.frequencies[n] >= WIDESPREAD * site.pages
    }
    others = [site for host, site in sites.items() if host not in named] if named else []
    elsewhere = sum(site.frequencies[n] for site in others) / (sum(site.pages for site in others) + FEWEST_PAGES)
    return {host for host in named if sites[host].frequencies[n] >= CONTRAST * elsewhere * sites[host].pages}


def _merged(replies: list[dict[str, SiteUsage] | None]) -> dict[str, SiteUsage]:
    sites: dict[str, SiteUsage] = {}
    for reply in filter(None, replies):
        for host, part in reply.items():
            if (site := sites.setdefault(host, part)) is not part:
                site.pages += part.pages
                site.frequencies = [a + b for a, b in zip(site.frequencies, part.frequencies, strict=True)]
                site.front, site.names = min((site.front, site.names), (part.front, part.names))
    return {} if None in replies or len(sites) > Use.MOST_SITES else sites
