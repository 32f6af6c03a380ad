"""The index: a cache of the cards in SQLite and an RDF store."""
