"""Croissant datasets and their records, read through mlcroissant."""
