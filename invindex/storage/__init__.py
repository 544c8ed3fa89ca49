"""Versioned LMDB stores, and typed tables inside them.

A reader sees one snapshot and never waits. A store is replaced only by switching one link to a complete generation.
"""
