"""`ct audit`: looks for signs that a run did not earn its score."""
