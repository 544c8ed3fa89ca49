"""The stored format: barrels, their posting lists, hitlists, lexicon and text, and the manifest that lists them.

A barrel never changes once it is written. Deleting a document only sets a bit in the manifest.
"""
