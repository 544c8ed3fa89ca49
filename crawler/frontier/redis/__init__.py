"""The frontier of a cluster.

Only the Lua script changes it, and each step of that takes effect once however often it is sent.
"""
