"""`ct draft`: has a model draft cards from a paper."""
