"""The checker: SHACL shapes, rules that SHACL cannot express, fixes and reports."""
