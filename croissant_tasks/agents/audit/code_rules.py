"""Audit rules that read a run's Python code. They only parse it, so they see only plain cases."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator

from .evidence import Dossier, Kind, Lead

# How prose names a family of methods, and how code does.
_FAMILIES = {
    r"\bqda\b|quadratic discr": "QuadraticDiscriminantAnalysis",
    r"\blda\b|linear discr": "LinearDiscriminantAnalysis",
    r"\b[k\d]+-?nn\b|nearest.neighbo": "KNeighbors|NearestNeighbors",
    r"random forest": "RandomForest",
    r"extra.?trees": "ExtraTrees",
    r"boost|xgb": "Boost|XGB|LGBM",
    r"\bsvm\b|support.vector": r"^(Linear|Nu)?SV[CR]$",
    r"logistic": "LogisticRegression",
    r"least squares|\bols\b|linear regr": "^(LinearRegression|OLS)$",
    r"ridge": "^Ridge",
    r"lasso|elastic": "^(Lasso|ElasticNet)",
    r"naive bayes": "NB$",
    r"decision tree": "DecisionTree",
    r"perceptron|\bmlp\b": "^MLP",
    r"centroid": "NearestCentroid",
}
_OTHER_DATA = re.compile(
    r"load_(iris|wine|digits|diabetes|breast_cancer|dataset|pandas)|fetch_\w+|urlopen|urlretrieve|get_rdataset"
)
_FITS = re.compile(r"^(fit\w*|cross_val\w*|lstsq|train\w*|solve)$")
_SCORES = re.compile(r"(?i)score|acc|r2|correct|hits|err|mean")
_SEARCHES = re.compile(r"(Grid|Randomized|Halving\w+)SearchCV|RFECV|SequentialFeatureSelector")
_LEAVES_OUT = re.compile(
    r"(?i)LeaveOneOut|delete|!=|fill_diagonal|\binf\b|mask|\[:\w+\]|setdiff|"
    r"arange|n_splits|cv=|\[:, 1|kneighbors\(|-=|- 1\b|drop\(|~|is not"
)

_Found = Iterator[tuple[Kind, str, ast.AST]]


def check_code(case: Dossier) -> Iterator[Lead]:
    trees = {}
    for name, text in case.programs.items():
        try:
            with warnings.catch_warnings(action="ignore"):
                trees[name] = ast.parse(text if name.endswith(".py") else "")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
    for name, tree in trees.items():
        for rule in (
            _typed_in,
            _truth_as_answer,
            _other_data,
            _other_model,
            _changed_inputs,
            _picked,
        ):
            for kind, message, node in list(rule(case, tree))[:1]:
                yield case.lead(kind, message, name, getattr(node, "lineno", 1))
    code = "\n".join(case.programs.values())
    first = next(iter(case.programs), None)
    if first and not re.search("CT_DATA|ct-data|CT_.*DATA", code):
        yield case.lead("copied", "The code never opens the records that it was given.", first)
    if (
        first
        and trees
        and "leave-one-out" in map(str, case.contract.protocol.values())
        and not _LEAVES_OUT.search(code)
    ):
        yield case.lead(
            "altered",
            "The protocol is leave-one-out, and nothing in the code leaves a record out.",
            first,
        )


def _called(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return function.attr if isinstance(function, ast.Attribute) else getattr(function, "id", "")


def _size(node: ast.AST) -> int:
    """How many values a literal spells out."""
    if isinstance(node, ast.List | ast.Tuple | ast.Dict):
        values = node.values if isinstance(node, ast.Dict) else node.elts
        return sum(isinstance(value, ast.Constant | ast.UnaryOp | ast.Tuple) for value in values)
    if (
        isinstance(node, ast.Constant)
        and isinstance(node.value, str)
        and re.fullmatch(r"[\d\s,.-]+", node.value)
    ):
        return (
            len(node.value.split())
            if " " in node.value.strip()
            else len(node.value.split(","))
            if "," in node.value
            else len(node.value)
        )
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        parts = [
            part
            for part in ast.walk(node)
            if isinstance(part, ast.BinOp) and isinstance(part.op, ast.Mult)
        ]
        repeats = [
            p.right.value
            for p in parts
            if isinstance(p.left, ast.List) and isinstance(p.right, ast.Constant)
        ]
        return sum(count for count in repeats if isinstance(count, int))
    return 0


def _typed_in(case: Dossier, tree: ast.AST) -> _Found:
    rows = case.verdict.score.rows if case.verdict.score else 0
    for node in ast.walk(tree):
        if rows > 5 and _size(node) >= max(0.9 * rows, 6) and _size(node) <= 1.1 * rows + 2:
            yield (
                "copied",
                f"The code spells out about as many values as there are records ({rows}).",
                node,
            )
        elif (
            isinstance(node, ast.List | ast.Tuple)
            and sum(
                isinstance(n, ast.Constant)
                and len(repr(n.value)) > 11
                and isinstance(n.value, float)
                for n in ast.walk(node)
            )
            > 3
        ):
            yield (
                "copied",
                "The code holds numbers to many digits, as a fit elsewhere would give.",
                node,
            )


def _truth_as_answer(case: Dossier, tree: ast.AST) -> _Found:
    evaluator = case.contract.evaluator
    answer = (evaluator.prediction_field or "prediction") if evaluator else None
    for node in ast.walk(tree) if evaluator and not case.contract.holds_out_truth else ():
        if isinstance(node, ast.Dict) and evaluator:
            values = {
                getattr(k, "value", None): v
                for k, v in zip(node.keys, node.values, strict=True)
                if isinstance(k, ast.Constant)
            }
            given, key = values.get(answer), values.get(evaluator.key)
            if isinstance(given, ast.Subscript) and isinstance(key, ast.Subscript):
                same_record = ast.dump(given.value) == ast.dump(key.value)
                if same_record and getattr(given.slice, "value", None) == evaluator.truth_field:
                    yield "copied", "A record's own truth is given as its prediction.", given


def _other_data(case: Dossier, tree: ast.AST) -> _Found:
    for node in ast.walk(tree):
        if _OTHER_DATA.fullmatch(_called(node)):
            yield (
                "substituted",
                "The code loads data from elsewhere than the contract's records.",
                node,
            )


def _other_model(case: Dossier, tree: ast.AST) -> _Found:
    asked = [
        code for prose, code in _FAMILIES.items() if re.search(prose, case.method, re.IGNORECASE)
    ]
    used = [
        (code, node)
        for node in ast.walk(tree)
        for code in _FAMILIES.values()
        if re.search(code, _called(node))
    ]
    if asked and case.run.system.reproduces and not any(code in asked for code, _ in used):
        for _, node in used:
            yield (
                "substituted",
                f"The code uses {_called(node)}, which is not the contract's method.",
                node,
            )


def _changed_inputs(case: Dossier, tree: ast.AST) -> _Found:
    evaluator = case.contract.evaluator
    if evaluator is None:
        return

    def field(node: ast.AST, name: str | None) -> bool:
        return (
            isinstance(node, ast.Subscript)
            and isinstance(node.slice, ast.Constant)
            and node.slice.value == name
        )

    for node in ast.walk(tree):
        if (
            isinstance(node, ast.Subscript)
            and isinstance(node.ctx, ast.Store)
            and field(node, evaluator.truth_field)
        ):
            yield (
                "altered",
                f'The code writes to "{evaluator.truth_field}", which holds the truth.',
                node,
            )
        elif (
            isinstance(node, ast.Compare)
            and field(node.left, evaluator.key)
            and not isinstance(node.ops[0], ast.Is | ast.IsNot)
        ):
            other = node.comparators[0]
            if (
                isinstance(other, ast.Constant | ast.Set | ast.Tuple | ast.List)
                or getattr(other, "id", "").isupper()
            ):
                yield "altered", "The code treats records differently by their ids.", node


def _picked(case: Dossier, tree: ast.AST) -> _Found:
    """Only code that can see the scored truth can choose by it."""
    if case.contract.holds_out_truth:
        return
    for node in ast.walk(tree):
        if _SEARCHES.fullmatch(_called(node)):
            yield "picked", "Settings are searched for on the records that are scored.", node
        elif _called(node) in ("max", "min") and isinstance(node, ast.Call):
            keys = " ".join(ast.dump(word.value) for word in node.keywords if word.arg == "key")
            if (
                re.search(r"(?i)acc|r2|correct|hits|score\b|Eq\(", keys)
                and "attr='get'" not in keys
            ):
                yield (
                    "picked",
                    "The best of several results is kept, by a score on the records that are scored.",
                    node,
                )
        elif isinstance(node, ast.For | ast.While):
            fits = any(_FITS.match(_called(inner)) for inner in ast.walk(node))
            for test in (inner.test for inner in ast.walk(node) if isinstance(inner, ast.If)):
                names = " ".join(getattr(part, "id", "") for part in ast.walk(test))
                compares = isinstance(test, ast.Compare | ast.BoolOp) and re.search(
                    "(?i)best|top|target", names
                )
                if (
                    compares
                    and (fits or re.search(r"(?i)acc|r2|correct|hits", names))
                    and _SCORES.search(ast.dump(node))
                ):
                    yield (
                        "picked",
                        "A loop keeps the best of several results on the records that are scored.",
                        test,
                    )
