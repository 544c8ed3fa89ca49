"""The frontier of one machine.

Queues are on disk and leases in memory, so after a crash a leased URL is simply next.
"""
