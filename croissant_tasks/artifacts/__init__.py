"""Refined artifacts: a verified run, packaged for the next person."""
