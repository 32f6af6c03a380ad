"""A reported or computed result: its system, setting, metric and value."""
