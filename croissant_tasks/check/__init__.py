"""Shapes, the rules that SHACL cannot see, and reports."""
