"""A crawl on several machines. Workers share a frontier in Redis, and send pages to shards through its streams."""
