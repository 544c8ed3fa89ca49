"""What is queued, and whose turn it is. `protocol` says what a frontier promises; `lmdb` and `redis` keep the promise.

The frontier alone decides when a host may be asked, and a URL stays queued until its lease is finished.
"""
