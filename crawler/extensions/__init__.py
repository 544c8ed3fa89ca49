"""The Scrapy extensions that come with Firkin.

They learn of a crawl through its signals and stats alone.
"""
