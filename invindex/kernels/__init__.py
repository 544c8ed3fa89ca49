"""How the inner loops are compiled.

A kernel allocates nothing and checks no bounds, so its caller passes every array, and verifies what came from disk.
"""
