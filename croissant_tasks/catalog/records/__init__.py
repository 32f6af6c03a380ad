"""What the index works out from cards: one record for each score and each item."""
