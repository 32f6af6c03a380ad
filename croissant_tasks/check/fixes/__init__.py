"""Repairs common mistakes, in memory for checking or in the file with `--fix`."""
