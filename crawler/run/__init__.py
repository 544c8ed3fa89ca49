"""Building the parts of a crawl, starting them and stopping them.

Whatever can be refused is refused before any data is touched. The first failure stops the run, and is the one reported.
"""
