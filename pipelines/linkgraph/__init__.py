"""The link pass: PageRank and anchor text.

It reads one snapshot of the repository, in time linear in the links, and keeps them out of the heap.
"""

DAMPING = 0.85  # PageRank's. It is here so that a crawl, which orders links by it, need not load NumPy
