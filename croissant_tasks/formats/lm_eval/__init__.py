"""The files of lm-evaluation-harness."""
