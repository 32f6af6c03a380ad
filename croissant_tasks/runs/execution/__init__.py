"""Prepares a run folder, runs the stages and scores the predictions."""
