"""The download handler, against loopback only: the stub resolver gives no other address."""

import socket
import ssl

import pytest
import trustme
from aiohttp.abc import AbstractResolver
from scrapy import Request

from crawler.config import CrawlConfig
from crawler.handler import Failed, HttpHandler
from crawler.network.network import Network
from invindex import InputError
from tests.web import Site, html

pytestmark = pytest.mark.anyio


async def fetch(url, site, seeds=(), **config):
    class Stub(AbstractResolver):
        async def resolve(self, host, port=0, family=0):
            return [dict(hostname=host, host=site.address, port=port, family=socket.AF_INET, proto=0, flags=0)]  # noqa: C408

        async def close(self):
            pass

    handler = type("Handler", (HttpHandler,), {"resolver": Stub})(Network(CrawlConfig(**config), seeds), 5, 10_000)
    try:
        return (await handler.download_request(Request(url))).status
    except Failed as failure:
        return str(failure)
    finally:
        await handler.close()


async def test_a_private_address_is_reached_only_for_what_the_user_named(site):
    site["/"], url = html(), f"http://wiki.test:{site.port}/"
    for unnamed in (url, site.url):
        assert (await fetch(unnamed, site, seeds=["http://other.test/"])).startswith("private_address")
    assert not site.hits
    assert await fetch(url, site, seeds=["https://www.wiki.test/"]) == 200
    assert await fetch(url, site, networks=["127.0.0.0/8"]) == 200
    assert await fetch(url, site, sites={"wiki.test": {}}) == 200


@pytest.mark.parametrize(
    "address",
    [
        *("10.0.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
        *("::1", "fe80::1%eth0", "fd00::1", "::ffff:127.0.0.1", "64:ff9b::10.0.0.1", "2002:7f00:1::"),
    ],
)
def test_which_addresses_are_private(address):
    network = Network(CrawlConfig(), [])  # only judged: nothing is connected to
    assert not network.allows(address) and network.allows("1.2.3.4")


async def test_certificates_are_verified_against_a_private_ca_too(tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("wiki.test").configure_cert(tls)
    authority.cert_pem.write_to_path(pem := tmp_path / "ca.pem")
    site = Site(tls=tls)
    site["/"], url = html(), f"https://wiki.test:{site.port}/"
    assert "its certificate is not trusted" in await fetch(url, site, [url])
    assert "its certificate is not trusted" in await fetch(site.url, site, [site.url], ca_file=pem)
    assert await fetch(url, site, [url], ca_file=pem) == 200
    with pytest.raises(InputError, match="ca_file: cannot read"):
        Network(CrawlConfig(ca_file=tmp_path / "none.pem"), [])


async def test_a_proxy_is_used_and_its_password_is_never_shown(site, monkeypatch):
    monkeypatch.setenv("PROXY_PASSWORD", "swordfish")
    site["http://wiki.test/"], proxy = html(), f"http://bot:${{PROXY_PASSWORD}}@{site.host}"
    assert await fetch("http://wiki.test/", site, ["http://wiki.test/"], proxy=proxy) == 200
    assert site.hits[0].headers["proxy-authorization"] == "Basic Ym90OnN3b3JkZmlzaA=="
    assert (await fetch("http://wiki.test/", site, proxy=proxy)).startswith("private_address")
    assert (
        await fetch("https://wiki.test/", site, ["http://wiki.test/"], proxy=proxy)
        == "unreachable: the proxy answered 501"
    )
