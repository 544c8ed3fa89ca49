"""Which URLs belong to a crawl: seeds, patterns, traps, quotas, and what a site's own answers have taught.

A URL is judged by its spelling and by what the frontier holds, so every worker comes to the same verdict.
"""
