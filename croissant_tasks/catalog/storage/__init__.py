"""Adds cards and runs to a catalog, and removes them, in transactions."""
