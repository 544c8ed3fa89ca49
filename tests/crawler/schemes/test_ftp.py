"""The handler for ftp, against a real server."""

import os
import re

import pytest
from scrapy import Request

from crawler.config import CrawlConfig
from crawler.handler import Failed
from crawler.network.network import Network
from crawler.schemes.ftp import FtpHandler
from crawler.visit.in_flight import FETCH, Fetch
from tests.ftp import FtpSite

pytestmark = pytest.mark.anyio


@pytest.fixture
async def serve(tmp_path):
    """Makes a server, with `get` from a path to its response or to the text of its failure."""
    made = []

    def serve(given=None, named=True, **options):
        async def get(path, **fetch):
            try:
                return await handler.download_request(Request(ftp.url + path, meta={FETCH: Fetch(None, **fetch)}))
            except Failed as failure:
                return str(failure)

        ftp = FtpSite(tmp_path / "served", **options)
        config = CrawlConfig(sites={ftp.url: {"username": "bot", "password": given}} if given else {})
        handler, ftp.get = FtpHandler(Network(config, [ftp.url + "/"] * named), 20, 1000), get
        ftp.write("docs/a.txt", "heron")
        made.append((ftp, handler))
        return ftp

    yield serve
    for ftp, handler in made:
        await handler.close()
        ftp.close()


@pytest.mark.parametrize("lacks", [(), ("MLSD", "EPSV", "OPTS", "SIZE", "MDTM")], ids=["modern", "old"])
async def test_a_folder_links_to_its_files_whatever_their_names(serve, lacks):
    ftp, names = serve(lacks=lacks), ["a.txt", "é #1?.txt", "100%41 <b>&.txt", "mailto:x", "-l", "a;b\\c"]
    for name in names:
        ftp.write(f"docs/{name}", name)
    (ftp.folder / "docs/empty").mkdir()
    listing = await ftp.get("/docs/")
    answers = [await ftp.get("/docs" + href[1:]) for href in listing.css("a::attr(href)").getall()]
    assert {answer.body.decode() for answer in answers if "empty" not in answer.url} == set(names)
    assert {text.rstrip("/") for text in listing.css("a::text").getall()} == {*names, "empty"}
    assert (await ftp.get("/docs/empty")).headers["Location"].decode() == ftp.url + "/docs/empty/"
    assert [(await ftp.get(path)).status for path in ("/docs/empty/", "/none", "/none/")] == [200, 404, 404]
    assert len(ftp.given("USER")) == 1


async def test_a_files_time_and_size_serve_a_refresh(serve):
    async def again():
        os.utime(ftp.folder / "docs/a.txt", (when, when))
        return await ftp.get("/docs/a.txt", validators=validators)

    ftp, validators, when = serve(), {}, 1_700_000_000
    first = await again()
    validators = {"If-None-Match": first.headers["ETag"].decode()}
    assert first.headers["Last-Modified"] == b"Tue, 14 Nov 2023 22:13:20 GMT"
    assert (await again()).status == 304 and len(ftp.given("RETR")) == 1
    ftp.write("docs/a.txt", "herons")
    assert (await again()).body == b"herons"
    ftp.write("docs/a.txt", "egret")
    when += 1
    assert (await again()).body == b"egret"


async def test_limits_hold_before_a_transfer_begins(serve):
    ftp = serve()
    ftp.write("big.txt", "x" * 1001)
    assert await ftp.get("/big.txt") == "too_large: over 1,000 bytes"
    assert await ftp.get("/docs/a.txt", accept=lambda kind: False) == "unsupported: by its name"
    assert (await ftp.get("/a%0D%0ADELE%20b")).startswith("client_error") and not ftp.given("RETR")
    assert await serve(lacks=["SIZE"]).get("/big.txt") == "too_large: over 1,000 bytes"


async def test_a_transfer_that_is_cut_off_gives_no_file(serve):
    async def get():
        return await ftp.get("/big.txt", keep_bytes=10)

    ftp = serve()
    ftp.write("big.txt", "x" * 1_000_000)
    assert (await get()).body == b"x" * 10 and (await ftp.get("/docs/a.txt")).body == b"heron"
    respond = ftp.handler.respond
    ftp.handler.respond = lambda self, text, **rest: respond(self, re.sub("^226.*", "426 Aborted.", text), **rest)
    assert await ftp.get("/docs/a.txt") == "unreachable: the server answered 426 Aborted."


async def test_data_goes_only_to_the_servers_own_address(serve, site):
    ftp = serve(lacks=["EPSV"], masquerade_address=site.address)
    assert (await ftp.get("/docs/a.txt")).body == b"heron" and ftp.given("PASV")


async def test_a_private_address_is_guarded(serve):
    assert (await (ftp := serve(named=False)).get("/")).startswith("private_address") and not ftp.commands


async def test_credentials_are_used_and_wrong_ones_are_tried_once(serve):
    assert (await serve("sésame", password="sésame").get("/docs/a.txt")).body == b"heron"
    wrong, anonymous = serve("swordfish", password="sésame"), serve(password="sésame")
    assert {await wrong.get(path) for path in ("/", "/docs/")} == {
        f"login_failed: could not log in at {wrong.url}: it answered 530; check `username` and `password`"
    }
    assert {(await anonymous.get(path)).status for path in ("/", "/docs/")} == {401}
    assert len(wrong.given("PASS")) == len(anonymous.given("PASS")) == 1


@pytest.mark.parametrize("reply", ["530 Too many users", "500 Out of order", "421 Come back later"])
async def test_a_server_that_is_full_or_broken_is_tried_again(serve, reply):
    ftp = serve("sésame", password="sésame", ftp_PASS=lambda self, line: self.respond(reply))
    assert {await ftp.get("/") for _ in range(2)} == {f"unreachable: the server answered {reply}"}
    assert len(ftp.given("PASS")) == 2


async def test_a_connection_that_the_server_has_dropped_is_replaced(serve):
    ftp = serve(ftp_NOOP=lambda self, line: self.close())
    assert [(await ftp.get("/docs/a.txt")).body for _ in range(2)] == [b"heron"] * 2 and len(ftp.given("USER")) == 2
