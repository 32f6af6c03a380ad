"""`ct implement`: has an agent write the code for a card."""
