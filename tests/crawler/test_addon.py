"""The add-on in a project's own process. `spiders/test_extending.py` runs the manual's example."""

from tests.web import html

SCRIPT = """
from scrapy import Spider
from scrapy.crawler import CrawlerProcess

class Own(Spider):
    name = "own"

    def parse(self, response):
        yield {{"url": response.url, "text": "heron " + response.text}}

process = CrawlerProcess({{"ADDONS": {{"crawler.FirkinAddon": 500}}, "LOG_LEVEL": "ERROR", **{settings}}})
for url in {urls}:
    process.crawl(Own, start_urls=[url])
process.start()
raise SystemExit(process.bootstrap_failed)
"""


def run(project, urls, **settings):
    return project.run("python", "-c", SCRIPT.format(urls=urls, settings=settings))


def test_spiders_in_one_process_share_the_data_folder(project, site):
    site.put(quick=html(), slow=html(slow=0.5))
    ran = run(project, [site.url + "/quick", site.url + "/slow"])
    assert ran.status == 0 and project.find("heron", site) == ["/quick", "/slow"]


def test_another_reactor_is_refused_in_one_line(project, site):
    ran = run(project, site.seeds, TWISTED_REACTOR="twisted.internet.selectreactor.SelectReactor")
    assert "TWISTED_REACTOR" in ran.refusal() and not site.hits
