"""Typed, immutable views of what cards say."""
