"""A catalog's web site, written as files or served."""
