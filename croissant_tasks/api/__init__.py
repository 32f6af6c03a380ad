"""The public functions that use several packages, one module for each command."""
