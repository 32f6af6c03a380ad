"""Execution, budgets, evidence and verdicts."""
