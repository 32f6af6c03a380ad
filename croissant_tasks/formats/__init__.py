"""Imports and exports other tools' result files."""
