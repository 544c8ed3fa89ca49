"""Run robots.txt test cases and list the misses.

    python benchmarks/robots_spec.py CASES.jsonl

Each line is {"source", "robots_b64", "agent", "url", "allowed", "kind"}.
"""

import argparse
import json
from base64 import b64decode
from pathlib import Path

from protego import Protego

from crawler.politeness.robots import Robots


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", type=Path)
    cases = [json.loads(line) for line in parser.parse_args().cases.read_text("utf-8").splitlines()]
    ours = protego = 0
    for case in cases:
        body, agent, url = b64decode(case["robots_b64"]), case["agent"], case["url"]
        protego += Protego.parse(body.decode("utf-8-sig", "replace")).can_fetch(url, agent) == case["allowed"]
        if Robots(body, agent).allows(url) == case["allowed"]:
            ours += 1
        else:
            print(
                f"{case['source']} ({case['kind']}): {agent!r} at {url!r} expects allowed={case['allowed']}\n  {body!r}"
            )
    print(f"Of {len(cases)} cases Firkin passes {ours}, and Protego alone {protego}.")


if __name__ == "__main__":
    main()
