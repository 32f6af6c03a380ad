"""Runs the SHACL shapes in `shapes/`, and turns their violations into findings."""
