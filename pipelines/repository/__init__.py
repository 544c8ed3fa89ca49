"""The durable truth: every page, its verdict, and a numbered log of changes.

All else in a data folder can be derived from it, and it from nothing. So every format of it stays readable.
"""
