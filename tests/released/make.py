"""Record what a release stores and offers, in a folder beside this file that is named after its version.

Install the release in an environment of its own. Then, from the checkout and with redis-server on the PATH:

    .venv/bin/python -m tests.released.make RELEASE/bin

Never make a release's files again to get a test to pass: its users cannot.
"""

import fcntl
import json
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import redis

from tests.project import Project, until
from tests.redis_server import RedisServer, free_port
from tests.released import interface, redis_keys, sites
from tests.released.sites import BIRDS, MILL, SHOP

HERE = Path(__file__).parent
SETTINGS = f'[crawl]\nseeds = {json.dumps([SHOP, MILL, BIRDS])}\ndelay = 0\norder = "bfs"\nhold_pages = 2\n'


class Release(Project):
    """A project whose every command is the release's."""

    def __init__(self, programs, folder, **environment):
        self.programs, self.site = programs, sites.proxy()
        super().__init__(folder, FIRKIN_PROXY=self.site.url, **environment)

    def start(self, program, *arguments):
        return super().start(self.programs / program, *arguments)

    def firkin(self, *arguments, status=0):
        ran = self.run("firkin", *arguments)
        assert ran.status == status, ran.out
        return ran

    def crawl_half(self):
        """Two sites lose their pages, which is held. The third is crawled as far as its list of nests."""
        self.configure(SETTINGS)
        self.firkin("crawl", SHOP, MILL)
        sites.close_shops(self.site)
        self.firkin("crawl", SHOP, MILL, "--refresh=all", status=1)
        self.crawl_more(9)
        self.firkin("add", self.record("kiwi"))
        self.firkin("remove", f"{BIRDS}/cuckoo")
        self.firkin("remove", f"{BIRDS}/nest7")

    def crawl_more(self, pages):
        self.firkin("crawl", "--refresh=none", f"--max-pages={pages}", status=1)

    def last_commands(self):
        """One for each kind of note. None of them is delivered."""
        yield "add", self.record("moa")
        yield "remove", f"{BIRDS}/dodo"
        yield "remove", "--undo", f"{BIRDS}/nest7"
        yield "accept", MILL

    def record(self, name):
        record = {"url": f"http://added.test/{name}", "title": name, "text": "Flightless."}
        (self.folder / "record.jsonl").write_text(json.dumps(record))
        return "record.jsonl"

    def pack(self, archive, *others):
        def anonymous(member):
            if member.name.endswith("lock.mdb"):  # LMDB makes it again, and its layout is the machine's
                return None
            return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

        with tarfile.open(archive, "w:xz") as tar:
            for name in ("firkin.toml", "scrapy.cfg", "data", *others):
                tar.add(self.folder / name, name, filter=anonymous)


def one_machine(release, target):
    release.crawl_half()
    lines = subprocess.check_output([release.programs / "python", interface.__file__], text=True).splitlines()
    with (release.data / "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # as a crawl does, so each command leaves a note and waits
        for count, command in enumerate(release.last_commands(), 1):
            process = release.start("firkin", *command)
            until(lambda count=count: len(list(release.data.glob("notes/*.note"))) == count)
            release.kill(process)
    release.pack(target / "folder.tar.xz")
    lines += interface.printed(release)
    (target / "interface.txt").write_text("".join(f"{line}\n" for line in sorted(set(lines))))


def cluster(release, client, target):
    shard = release.start("firkin", "shard", "--number=0", "--of=1", f"--port={free_port()}")
    release.crawl_half()
    until(lambda: not client.xlen("web:shard:0"))
    shard.terminate()
    release.finish(shard)
    release.crawl_more(3)
    for command in release.last_commands():
        release.firkin(*command)
    (release.folder / "redis.msgpack").write_bytes(redis_keys.dump(client))
    release.pack(target / "cluster.tar.xz", "redis.msgpack")


def main(programs, scratch):
    target = HERE / subprocess.check_output([programs / "firkin", "--version"], text=True).split()[1]
    target.mkdir(exist_ok=True)
    with closing(Release(programs, scratch / "one")) as release:
        one_machine(release, target)
    with RedisServer("redis-server", scratch) as server, redis.Redis.from_url(server.url) as client:
        variables = {"REDIS_URL": server.url, "FIRKIN_CLUSTER_TOKEN": "token"}
        with closing(Release(programs, scratch / "cluster", **variables)) as release:
            cluster(release, client, target)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).absolute(), Path(scratch))
