"""The files of lm-eval: `results.py` and `task.py` import them, and `log.py` reads them for a replay."""
