"""The plan of a run, and the pipelines that are written from it."""
