"""The Scrapy signals that a crawl sends. Its counts are in the stats, under `firkin/`."""

crawl_started = object()  # the stores are open and the parsers warm
crawl_caught_up = object()  # a watching crawl has nothing to fetch for now; with `findings`
crawl_ended = object()  # all is committed; with `findings`, and `finished` unless it was cut short
