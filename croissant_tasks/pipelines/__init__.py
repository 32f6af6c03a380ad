"""`ct emit`: writes a card as a Python, Snakemake or CWL pipeline."""
