"""Users' SPARQL queries, our endpoint, and the client for other servers."""
