"""From what was typed to a plan that the kernels can run.

No text is a syntax error, and nothing here reads the index.
"""
