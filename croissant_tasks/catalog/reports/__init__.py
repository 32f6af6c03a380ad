"""The questions that a catalog answers: contents, leaderboards, standing, lineage and conflicts."""
