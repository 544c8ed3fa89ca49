"""The URL frontier. `protocol` says what it promises; `lmdb` and `redis` keep the promise."""
