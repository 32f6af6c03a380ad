"""`ct bench`: measures how often agents reproduce contracts."""
