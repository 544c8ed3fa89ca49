"""Callbacks, middlewares and pipelines do what they do in Scrapy, and no lease is left open."""

import json
from textwrap import dedent

import pytest

from tests.project import Project, until
from tests.web import Answer, Site, html, moved, plain

HEAD = """
import copy, datetime
from crawler import WebSpider
from itemadapter import ItemAdapter
from pipelines.stages import Analysis, PageItem
from scrapy import Request, signals
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse
"""


def crawl(project, site, code, *options):
    (project.folder / "own.py").write_text(f"{HEAD}ROOT = {site.url!r}\n{dedent(code)}")
    ran = project.run(
        "scrapy", "crawl", "own", f"-aseeds={','.join(site.seeds)}", "-adelay=0", "-O", "items.json", *options
    )
    ran.items = json.loads((project.folder / "items.json").read_text())
    return ran


REQUESTS = """
    class Own(WebSpider):
        name = "own"

        async def start(self):
            note = {"callback": self.note, "errback": self.failed}
            self.crawler.signals.connect(self.idle, signals.spider_idle)
            yield Request(ROOT + "/in/page", meta={"own": 1}, **note)
            yield Request(ROOT + "/in/keyed", headers={"X-Key": "k"}, cookies={"a": "b"}, **note)
            yield Request(ROOT + "/in/page?utm_source=x", **note)
            for body in ("1", "2", "2"):
                yield Request(ROOT + "/in/page", method="POST", body=body, **note)
            for path in ("/stock", "/missing", "/forbidden", "/moved", "/flaky"):
                yield Request(ROOT + path, meta={"own": 1}, **note)

        def idle(self):
            self.crawler.engine.crawl(Request(ROOT + "/late", self.note))

        def note(self, response):
            yield Request(ROOT + "/outside")
            copy.deepcopy(response.meta)
            yield {"note": [response.request.method, response.url.removeprefix(ROOT), response.meta.get("own", 0)]}

        def failed(self, failure):
            yield {"note": ["failed", failure.request.url.removeprefix(ROOT), failure.type.__name__]}
"""


@pytest.mark.parametrize("cluster", [False, True], ids=["one machine", "cluster"])
def test_a_spiders_own_requests_stay_whole_and_polite(request, project, site, cluster):
    if cluster:
        redis = request.getfixturevalue("redis_server")
        project.environment |= {"REDIS_URL": redis.url, "FIRKIN_CLUSTER_TOKEN": "token"}
        project.start("firkin", "shard", "--number", 0, "--of", 1, "--port", 0)
    site["/robots.txt"], site.seeds = (
        plain("User-agent: *\nDisallow: /forbidden\nDisallow: /*utm_\nCrawl-delay: 0.1"),
        [site.url + "/in/"],
    )
    site.update({"/in/": html("", "/in/page"), "/in/page": html("heron"), "/moved": moved("/there", 307)})
    site.update({"/there": html("heron"), "/flaky": [Answer(status=503), html()], "/late": html(), "/outside": html()})
    site["/in/keyed"], site["/stock"] = html("heron"), Answer("{}", kind="application/json")
    ran = crawl(project, site, REQUESTS)
    assert ran.status == 0 and "Traceback" not in ran.out, ran.out
    assert sorted(" ".join(map(str, item["note"])) for item in ran.items if "note" in item) == [
        *("GET /flaky 1", "GET /in/keyed 0", "GET /in/page 1", "GET /late 0", "GET /stock 1", "GET /there 1"),
        *("POST /in/page 0", "POST /in/page 0"),
        *("failed /forbidden Failed", "failed /in/page?utm_source=x Failed", "failed /missing HttpError"),
    ]
    (keyed,) = (hit.headers for hit in site.hits if hit.path == "/in/keyed")
    assert (keyed["x-key"], keyed["cookie"]) == ("k", "a=b")
    assert [hit.body for hit in site.hits if hit.path == "/in/page"] == [b"", b"1", b"2"]
    assert min(site.gaps()) >= 0.1 and not {"/forbidden", "/outside"} & set(site.asked)
    assert site.asked.index("/in/") > site.asked.index("/there")  # the seeds wait
    assert until(lambda: project.find("heron", site)) == ["/in/page"]


MEDDLING = """
    class Downloads:
        def process_request(self, request):
            path = request.url.removeprefix(ROOT)
            if path == "/ignored":
                raise IgnoreRequest
            if path == "/download-bug":
                raise KeyError
            if path == "/cached":
                return HtmlResponse(request.url, body=b"<title>Cached</title>heron")
            if path == "/replaced":
                return request.replace(url=ROOT + "/replacement")
            if path == "/for-ever" or not request.meta.get("marked"):
                return request.replace(meta={"marked": True})

    class Responses:
        def process_spider_input(self, response):
            if response.url.endswith("/swallowed"):
                raise LookupError

        def process_spider_exception(self, response, exception):
            return [] if type(exception) is LookupError else None

        async def process_spider_output(self, response, result):
            async for item in result:
                if not response.url.endswith("/filtered"):
                    yield copy.copy(item)

    class Edits:
        def process_item(self, item):
            path, adapter = item.url.removeprefix(ROOT), ItemAdapter(item)
            if path == "/edited":
                adapter["url"], adapter["title"] = ROOT + "/public", "Birds | Site"
                adapter["date"] = datetime.datetime(2020, 1, 2)
                adapter["text"], adapter["fields"] = "heron egret", {"kind": "bird"}
            if path == "/unstemmed":
                item.analysis = Analysis("none", ["text"])
            if path == "/wrong-type":
                item.title = 7
            return None if path == "/not-returned" else item

    class Own(WebSpider):
        name = "own"
        custom_settings = {
            "DOWNLOADER_MIDDLEWARES": {Downloads: 543},
            "SPIDER_MIDDLEWARES": {Responses: 543},
            "ITEM_PIPELINES": {Edits: 300},
        }

        def parse(self, response):
            assert not response.url.endswith("/parse-bug")
"""
OUTCOMES = {
    "ignored": "ignored",
    "download-bug": "error",
    "cached": "indexed",
    "replaced": "redirect",
    "for-ever": "ignored",
    "swallowed": "ignored",
    "filtered": "noindex",
    "wrong-type": "error",
    "parse-bug": "error",
    "not-returned": "error",
}


@pytest.fixture(scope="module")
def meddled(tmp_path_factory):
    project, site = Project(tmp_path_factory.mktemp("meddled")), Site()
    site.put(**{name: html("heron", title=f"{name} | Site") for name in [*OUTCOMES, "edited"]})
    site.put(unstemmed=html("heron wading", title="Marsh"), **{f"p{n}": html(title=f"{n} | Site") for n in range(9)})
    site["/replacement"] = html("heron")
    return project, site, crawl(project, site, MEDDLING)


def test_every_lease_ends_whatever_a_middleware_does(meddled):
    project, site, ran = meddled
    assert {name: project.why(f"{site.url}/{name}").outcome for name in OUTCOMES} == OUTCOMES
    assert project.find("heron", site) == ["/cached", "/public", "/replacement", "/unstemmed"]
    assert ran.status == 1 and "exception on 4 pages" in ran.out and "an item's title cannot be stored" in ran.out
    assert project.firkin("status", "--json").json["queued"] == 0


def test_edits_and_the_analysis_are_indexed_and_outlive_a_reindex(meddled):
    project, site, _ = meddled
    for _ in range(2):
        (found,) = project.search("egret kind:bird after:2020-01-02 before:2020-01-03")
        assert (found.url, found.title) == (site.url + "/public", "Birds | Site")
        assert [project.find(word, site) for word in ("wading", "wade", "marsh")] == [["/unstemmed"], [], []]
        assert project.firkin("reindex").status == project.firkin("check").status == 0


LATE = """
    from scrapy.downloadermiddlewares.retry import RetryMiddleware
    from scrapy.exceptions import CloseSpider

    class Retry(RetryMiddleware):
        pass

    class Own(WebSpider):
        name = "own"

        @classmethod
        def from_crawler(cls, crawler, **arguments):
            spider = super().from_crawler(crawler, **arguments)
            late = {"USER_AGENT": "late", "ITEM_PIPELINES": {}, "DOWNLOADER_MIDDLEWARES": {Retry: 1}}
            spider.settings.setdict(late, "spider")
            return spider

        def parse(self, response):
            if response.url.endswith("/last"):
                raise CloseSpider
"""


def test_late_settings_a_retry_middleware_and_close_spider(project, site):
    site.update({"/": html("", "/busy"), "/last": html("heron")})
    site["/busy"] = [Answer(status=429, headers={"Retry-After": "1"}), html("heron", "/last")]
    assert crawl(project, site, LATE).status == 0 and project.find("heron", site) == ["/busy"]
    assert {hit.headers["user-agent"] for hit in site.hits} == {"late"} and min(site.gaps("/busy")) >= 1
    assert project.firkin("status", "--json").json["queued"] == 1


def test_each_stage_can_be_turned_off(project, site):
    def without(stage, **arguments):
        off = json.dumps({f"pipelines.stages.{stage}Pipeline": None})
        assert project.run(*project.crawl_command(site, **arguments), "-s", f"ITEM_PIPELINES={off}").status == 0

    site.put(**dict.fromkeys("ab", html("heron", headers={"ETag": "1"})))
    without("Hitlist")
    assert not project.search("heron") and "stored, but not indexed" in project.why(site.url + "/a").reason
    without("Barrel", refresh="all")
    assert not project.search("heron") and project.why(site.url + "/a").indexed
    without("ContentSeen", refresh="all")
    assert project.find("heron", site) == ["/a", "/b"] and project.firkin("check").status == 0
