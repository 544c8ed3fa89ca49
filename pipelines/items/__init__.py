"""A page and its identity.

Spellings of one address have one key, and so one docID.
"""
