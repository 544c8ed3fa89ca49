"""The first stage: the best documents by BM25, anchor text and PageRank.

Pruning never changes the answer, which is exactly that of scoring every document.
"""
