"""What an operator asks: reports, removals, upkeep of the stores, and starting a crawl.

All of it works beside a running crawl.
"""
