"""The catalog's files on disk, and the transactions that change them."""
