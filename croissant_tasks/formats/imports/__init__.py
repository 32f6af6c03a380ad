"""`ct import`: takes what a format's reader finds in files, and stores it as cards."""
