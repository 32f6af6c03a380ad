"""The logs of Inspect: `results.py` imports their scores, and `log.py` reads them for a replay."""
