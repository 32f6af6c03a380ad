"""The namespaces that cards use."""

CR = "http://mlcommons.org/croissant/"
CT = "https://w3id.org/croissant-tasks/"
SC = "https://schema.org/"
SC_HTTP = "http://schema.org/"
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
SH = "http://www.w3.org/ns/shacl#"
XSD = "http://www.w3.org/2001/XMLSchema#"

PREFIXES = {
    "cr": CR,
    "ct": CT,
    "dct": "http://purl.org/dc/terms/",
    "metric": CT + "metric/",
    "prov": "http://www.w3.org/ns/prov#",
    "rdf": RDF,
    "rdfs": RDFS,
    "sc": SC,
    "xsd": XSD,
}

CONTEXT_URL = CT + "v1"

# The base of relative ids in a card that has no web address of its own. It is fixed so that
# a node's identity does not depend on where the file lies.
LOCAL_BASE = CT + "local/"

TYPE = RDF + "type"
FIRST = RDF + "first"
REST = RDF + "rest"
NIL = RDF + "nil"


def local_name(iri: str) -> str:
    """The last part of an address: the name by which people know it."""
    iri = iri.rstrip("/#")
    return iri[max(iri.rfind("/"), iri.rfind("#"), iri.rfind(":")) + 1 :]
