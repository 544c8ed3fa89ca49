"""What reading a site costs, and how often learning its template makes a page be indexed again.

    python benchmarks/extraction.py FOLDER...

Pages arrive in breadth-first order from the folder's index.html, and the template is learnt each time that the site
doubles, and at the end. As for all but the first few pages of a site, main text is not looked for.
"""

import gc
import sys
import time
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from pipelines.boilerplate.template import SAMPLE, PageSample, Template, block_hashes, differs, learn
from pipelines.extract import ExtractConfig, extract
from pipelines.items.urls import doc_id
from pipelines.sources.files import read_source
from pipelines.sources.source import Source

BASE = "http://site.test/"


def main(folder: Path) -> None:
    options = ExtractConfig(main_text=False)
    files = (part.content for part in read_source(folder, base_url=BASE) if isinstance(part, Source))
    waiting = {file.url: file for file in files if file.url.endswith(".html")}
    queue = [waiting.pop(f"{BASE}index.html", None) or waiting.popitem()[1]]
    members: list[PageSample] = []
    template, again, parsing, reading, templating = Template(), 0, 0.0, 0.0, 0.0
    for fetched in queue:
        began = time.process_time()
        LexborHTMLParser(fetched.body)
        parsed = time.process_time()
        page = extract(fetched, options)
        read = time.process_time()
        template.document(page)
        queue += [waiting.pop(link.url) for link in page.links if link.url in waiting]
        members.append(PageSample(page.url, page.title, block_hashes(page)))
        if len(members).bit_count() == 1 or len(members) == len(queue):
            old, template = template, learn(sorted(members, key=lambda each: doc_id(each.url))[:SAMPLE])
            again += sum(differs(old, template, each) for each in members)
        parsing, reading = parsing + parsed - began, reading + read - parsed
        templating += time.process_time() - read
    print(
        f"{folder}: {len(queue)} pages, {sum(len(file.body) for file in queue) / 1e6:.0f} MB;"
        f" extract {reading:.1f} s of CPU ({reading / parsing:.1f} times a bare parse); templates {templating:.1f} s;"
        f" {again / len(queue):.0%} indexed again"
    )


if __name__ == "__main__":
    gc.set_threshold(50_000)  # as in a worker
    for argument in sys.argv[1:] or sys.exit(__doc__):
        main(Path(argument))
