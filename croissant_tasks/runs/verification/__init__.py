"""Judges a run from its files, without running the solution's code."""
