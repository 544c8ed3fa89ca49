"""Passage vectors, which let a search go by meaning: how they are made, stored and compared.

They are derived from the index, in a store of their own that holds one model's. Nothing waits for them, and a page's
vectors count only while the index holds the text that they were made from.
"""
