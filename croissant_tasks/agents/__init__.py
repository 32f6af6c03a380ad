"""Commands that use language models and agents. Their work is judged by the checker and verifier."""
