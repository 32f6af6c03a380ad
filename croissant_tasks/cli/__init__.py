"""The commands: parse the arguments, call the public API, print."""

import gc

# Searching many small objects for cycles would take a quarter of a short run. Importing makes most
# of them, so this comes first.
gc.set_threshold(100_000)
