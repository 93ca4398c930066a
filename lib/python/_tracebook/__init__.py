"""The Python side of tracebook. lib/python/child.ts talks to it."""
