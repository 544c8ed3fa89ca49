"""One search, over one shard or many.

Shards score with the whole collection's statistics, so together they give the results of one index.

Start at `federation`, which runs a search, or at `searcher` for one index. The rest, by step:

- Reading the query: `census`, `spelling`, `variants`, `relatives`, `sites`, `filters`, `meaning`.
- Asking the shards: `messages`, `shardset`.
- A shard's answers: `shard`, `lexical`, `locating`, `presenting`, `quoting`.
- Merging them: `ranking`, `grouping`, `pins`, `passages`, `suggest`.
"""
