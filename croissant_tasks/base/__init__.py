"""Small modules that know nothing about cards."""
