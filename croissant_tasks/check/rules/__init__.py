"""The rules that SHACL cannot express."""
