"""The link pass: PageRank and anchor text.

It reads one snapshot of the repository, in time linear in the links, and keeps them out of the heap.
"""
