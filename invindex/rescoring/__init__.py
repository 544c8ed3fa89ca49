"""The second stage: signals from the hitlists of the best few documents, and their snippets.

Its work grows with the hits of the query's words, never with the length of a page.
"""
