"""From JSON-LD text to a graph, with the line and column of each statement."""
