"""A folder of cards and verified runs, and the questions that it answers."""
