"""The size of a data folder after many refreshes, against a fresh crawl of the same pages.

    python benchmarks/churn.py FOLDER [--rounds 20]

FOLDER is a static site with an index.html. In each round a tenth of its pages get a new paragraph, and all are read.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

from loopback import firkin, serve


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=20)
    given, dice = parser.parse_args(), random.Random(1)
    originals = {
        f"/{file.relative_to(given.folder)}": file.read_bytes() for file in sorted(given.folder.rglob("*.html"))
    }
    pages = dict(originals)
    seed = serve("127.0.0.1", pages.get) + "index.html"

    def crawl(data: Path) -> None:
        firkin("crawl", seed, "--data", data, "--delay", 0, "--concurrency", 4, "--refresh", "all")

    with tempfile.TemporaryDirectory() as scratch:
        lived, fresh = Path(scratch, "lived"), Path(scratch, "fresh")
        crawl(lived)
        for round in range(given.rounds):
            for path in dice.sample(sorted(pages), len(pages) // 10):
                news = f"</p><p>Revised in round {round}, as change {dice.getrandbits(32)}.</p>"
                pages[path] = originals[path].replace(b"</p>", news.encode(), 1)
            crawl(lived)
        crawl(fresh)
        old, new = (json.loads(firkin("compact", "--data", data, "--json")) for data in (lived, fresh))
    for name, sizes in {f"After {given.rounds} rounds": old, "Fresh": new}.items():
        print(f"{name}: {sizes['before'] / 1e6:.1f} MB, and {sizes['after'] / 1e6:.1f} MB compacted")
    print(f"Compacted, {old['after'] / new['after']:.2f} times the size of a fresh crawl")


if __name__ == "__main__":
    main()
