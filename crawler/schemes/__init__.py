"""A download handler for each URL scheme.

Whatever its protocol, a handler answers in HTTP's terms, so the rest of the crawl knows no schemes.
"""
