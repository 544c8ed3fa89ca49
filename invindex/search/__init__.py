"""One search, over one shard or many.

Shards score with the whole collection's statistics, so together they give the results of one index.
"""
