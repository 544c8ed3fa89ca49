"""How much of a lone page's main text is kept, and how little else.

    python benchmarks/main_text.py FOLDER

FOLDER is laid out as Scrapinghub's article-extraction-benchmark is: html/NAME.html.gz, and ground-truth.json with each
NAME's `articleBody`. Texts are compared as runs of four words, and each figure is a mean over the pages.
"""

import gzip
import json
import re
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import fmean

from pipelines.boilerplate.template import Template
from pipelines.extract import ExtractConfig, extract
from pipelines.items.page import Fetched


def runs(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(zip(words, words[1:], words[2:], words[3:], strict=False))


def main(folder: Path) -> None:
    truth = json.loads((folder / "ground-truth.json").read_bytes())
    for options in (ExtractConfig(main_text=False), ExtractConfig()):
        scores, seconds = [], 0.0
        for name, article in truth.items():
            body = gzip.decompress((folder / "html" / f"{name}.html.gz").read_bytes())
            began = time.process_time()
            page = extract(Fetched("http://site.test/a", body, {"content-type": "text/html; charset=utf-8"}), options)
            seconds += time.process_time() - began
            wanted = runs(article["articleBody"])
            kept = runs(" ".join(block.text for block in Template().own_blocks(page)[0]))
            right = (wanted & kept).total()
            sizes = (wanted.total() + kept.total()) / 2, kept.total(), wanted.total()
            scores.append([right and right / size for size in sizes])
        f1, precision, recall = map(fmean, zip(*scores, strict=True))
        print(
            f"main_text={options.main_text}: F1 {f1:.3f}, precision {precision:.3f}, recall {recall:.3f};"
            f" {1000 * seconds / len(truth):.1f} ms of CPU a page"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__))
