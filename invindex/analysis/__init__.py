"""From text to terms: scanning, folding and stemming.

Pages, queries and snippets all pass through this same code, so a word becomes the same term wherever it stands.
"""
