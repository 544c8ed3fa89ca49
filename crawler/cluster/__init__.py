"""A crawl on several machines. Workers share a frontier in Redis, and send pages to shards through its streams.

A worker keeps nothing of its own, and a shard acknowledges only what it has committed.
"""
