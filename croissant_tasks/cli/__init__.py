"""The commands: parse the arguments, call the public API, print."""
