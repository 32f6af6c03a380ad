"""Resolves, pins, amends and hides contracts, and plans a contract's stages."""
