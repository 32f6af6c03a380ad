"""What running shapes gives, whichever engine runs them."""

from typing import NamedTuple

from ...jsonld.graph import Value


class Unsupported(Exception):
    """The shapes or the data need pyshacl."""


class Violation(NamedTuple):
    shape: str
    component: str
    focus: Value
    value: Value | None
    # What only pyshacl's report can tell: a query's own message, and the property at fault.
    message: str = ""
    path: str = ""
