"""SHACL's terms, by local name: where each may stand, and what it takes."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TARGETS = _words("target targetClass targetNode targetObjectsOf targetSubjectsOf")
QUERIES = _words("ask construct select")
VALIDATORS = _words("nodeValidator propertyValidator validator")
NODE_KINDS = _words("BlankNode BlankNodeOrIRI BlankNodeOrLiteral IRI IRIOrLiteral Literal")

TAKES_SHAPE = _words("condition node not property qualifiedValueShape")
TAKES_SHAPES = _words("and or xone")
TAKES_LIST = TAKES_SHAPES | _words(
    "alternativePath ignoredProperties in intersection languageIn union"
)
TAKES_URI = _words(
    "class datatype disjoint equals lessThan lessThanOrEquals severity targetClass "
    "targetObjectsOf targetSubjectsOf"
)
TAKES_PATH = _words("inversePath oneOrMorePath path zeroOrMorePath zeroOrOnePath")
TAKES_BOOLEAN = _words("closed deactivated optional qualifiedValueShapesDisjoint uniqueLang")
TAKES_COUNT = _words("maxCount maxLength minCount minLength qualifiedMaxCount qualifiedMinCount")
TAKES_TEXT = QUERIES | _words("flags message namespace pattern prefix")
TAKES_ONE = QUERIES | TAKES_BOOLEAN | TAKES_PATH | _words("alternativePath flags severity")

CONSTRAINTS = (
    (TAKES_SHAPE - {"condition"})
    | TAKES_SHAPES
    | TAKES_COUNT
    | _words(
        "class closed datatype disjoint equals expression flags hasValue ignoredProperties in "
        "languageIn lessThan lessThanOrEquals maxExclusive maxInclusive minExclusive minInclusive "
        "nodeKind pattern qualifiedValueShapesDisjoint rule sparql uniqueLang"
    )
)
ON_SHAPES = (
    TARGETS
    | CONSTRAINTS
    | _words(
        "deactivated declare defaultValue description group message name order path prefixes severity"
    )
)
PROPERTIES = (
    ON_SHAPES
    | VALIDATORS
    | TAKES_LIST
    | TAKES_ONE
    | TAKES_TEXT
    | _words(
        "annotationProperty annotationValue annotationVarName condition labelTemplate object "
        "parameter predicate resultAnnotation returnType subject"
    )
)

# Nodes of these types are in use without being reached from a shape.
DECLARATIONS = _words("ConstraintComponent PropertyGroup SPARQLFunction SPARQLTargetType")
VALUES = (
    NODE_KINDS
    | DECLARATIONS
    | _words(
        "Function Info NodeShape Parameter PrefixDeclaration PropertyShape ResultAnnotation Rule "
        "SPARQLAskValidator SPARQLConstraint SPARQLRule SPARQLSelectValidator SPARQLTarget Severity "
        "Shape Target TargetType TripleRule Validator Violation Warning this"
    )
)

# Each of these does nothing unless its shape also has one of the others.
NEEDS: dict[str, tuple[str, ...]] = {
    "flags": ("pattern",),
    "ignoredProperties": ("closed",),
    "qualifiedMaxCount": ("qualifiedValueShape",),
    "qualifiedMinCount": ("qualifiedValueShape",),
    "qualifiedValueShape": ("qualifiedMinCount", "qualifiedMaxCount"),
    "qualifiedValueShapesDisjoint": ("qualifiedValueShape",),
}
NEEDS |= dict.fromkeys("lessThan lessThanOrEquals maxCount minCount uniqueLang".split(), ("path",))

# Terms of SHACL that pyshacl passes over.
UNSUPPORTED = _words("entailment filterShape nodes shapesGraph suggestedShapesGraph update")
