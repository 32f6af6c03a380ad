"""Reads and writes tables: CSV, TSV, JSON, JSON Lines and Parquet."""
