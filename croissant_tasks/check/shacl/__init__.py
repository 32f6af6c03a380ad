"""Runs the SHACL shapes in `shapes/`, and words their violations."""
