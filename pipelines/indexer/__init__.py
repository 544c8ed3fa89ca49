"""Following the repository's log into the index.

The index records the last change that it holds, so a live crawl, a restart and a reindex run the same code.
"""
