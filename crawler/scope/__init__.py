"""Which URLs belong to a crawl: seeds, patterns, traps and quotas.

Quotas apart, a URL is judged by its spelling alone, so every worker comes to the same verdict.
"""
