"""Metrics, evaluators and tolerance rules."""
