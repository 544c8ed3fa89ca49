"""Which URL an operator means, who types it from memory or copies it from a browser."""

import re
from itertools import product

from crawler.frontier.entry import key_of, robots_target
from crawler.run.backend import open_backend
from crawler.scope.seed_store import recall_seeds
from invindex import InputError
from pipelines.items.urls import doc_id, origin, resolve, site_of
from pipelines.repository.folder import DataFolder
from pipelines.repository.repository import SITES

SCHEMES = ("https", "http")
ENDINGS = ("", "/", "/index.html", "/index.htm", "/index.php", ".html")
MOST_SITES = 1000  # on which a path alone is looked for


def meant(folder: DataFolder, text: str) -> str:
    """What is typed without its scheme, or as a path alone, is completed from what the folder knows."""
    for name in (text, f"file://{text}"):
        if folder.repository.record(doc_id(name)):
            return name
    if text.startswith("/") and not text.startswith("//"):
        return _on_its_site(folder, text)
    spellings = [text] if "://" in text else [f"{scheme}://{text.lstrip('/')}" for scheme in SCHEMES]
    if not (urls := list(filter(None, map(resolve, spellings)))):
        if text.startswith("file:"):
            return text
        raise InputError(f"{text!r} is not an http, https or ftp URL")
    known = open_backend(folder.path).ask(lambda frontier: frontier.get([robots_target(url).key for url in urls]))
    return next((url for url, robots in zip(urls, known, strict=True) if robots), urls[0])


def twin(folder: DataFolder, url: str) -> str | None:
    """A known URL that differs only in its scheme, in www, or in how its path ends."""
    return next(iter(_known(folder, _variants(url))), None)


def _on_its_site(folder: DataFolder, path: str) -> str:
    roots = {site_of(seed.url): origin(seed.url) for seed in open_backend(folder.path).ask(recall_seeds)}
    with folder.repository.read() as txn:
        roots = {site.name: f"https://{site.name}" for _, site in SITES.items(txn) if site.name and site.pages} | roots
    urls = [url for root in sorted(roots.values())[:MOST_SITES] if (url := resolve(root + path))]
    known = {site_of(url) for url in _known(folder, [variant for url in urls for variant in _variants(url)])}
    urls = [url for url in urls if site_of(url) in known] or urls
    if len(urls) != 1:
        raise InputError(f"{path} is only a path: name its site too" + f", as in {' or '.join(urls[:3])}" * bool(urls))
    return urls[0]


def _variants(url: str) -> list[str]:
    if not (parts := re.fullmatch(r"https?://(?:www\.)?([^?]*?)(?:/index\.\w+|\.html|/)?(\?.*)?", url)):
        return []
    forms = product(SCHEMES, ("", "www."), ENDINGS)
    urls = (f"{scheme}://{www}{parts[1]}{ending}{parts[2] or ''}" for scheme, www, ending in forms)
    return list(filter(None, map(resolve, urls)))


def _known(folder: DataFolder, urls: list[str]) -> list[str]:
    """Those that were crawled or added, the indexed ones first."""
    entries = open_backend(folder.path).ask(lambda frontier: frontier.get(list(map(key_of, urls))))
    records = {url: folder.repository.record(doc_id(url)) for url in urls}
    known = [url for url, entry in zip(urls, entries, strict=True) if entry or records[url]]
    return sorted(known, key=lambda url: not ((record := records[url]) and record.indexed))
