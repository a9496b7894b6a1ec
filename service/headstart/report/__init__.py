"""Assembles a report, from a file or from the store."""
