"""Results (system, setting, metric and value): their model, and reading them from cards."""
