"""Runs other people's code: within a budget, and in a sandbox."""
