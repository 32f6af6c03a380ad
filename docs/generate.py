"""Writes the reference pages from vocab/, shapes/ and the docstrings. Run it with "make docs"."""

import inspect
import re
from pathlib import Path

import croissant_tasks as ct
from croissant_tasks.cards import vocabulary
from croissant_tasks.cards.metrics import metrics
from croissant_tasks.check.codes import explanations
from croissant_tasks.jsonld.context import ours
from croissant_tasks.jsonld.namespaces import PREFIXES, SC, local_name
from croissant_tasks.scoring.metrics import BUILT_IN

NOTICE = '<!-- Written by "make docs". Edit its source instead. -->\n'


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(
        "| " + " | ".join(c.replace("|", "\\|") for c in line) + " |\n" for line in lines
    )


def short(iri):
    prefix = next(
        name for name, namespace in PREFIXES.items() if iri == namespace + local_name(iri)
    )
    return f"`{prefix}:{local_name(iri)}`"


def vocabulary_page():
    page = f"""{NOTICE}# Vocabulary

Keys are as our context spells them; the term is what SPARQL and other tools see. `cr:` is
MLCommons Croissant, `sc:` is schema.org and `ct:` is ours. Any other schema.org key, such as `name`,
`description`, `license`, `citation` or `keywords`, works on any object. A class also has the keys of
the class that it extends.
"""
    for iri in [
        *vocabulary.ontology().instances(PREFIXES["rdfs"] + "Class"),
        SC + "SoftwareSourceCode",
    ]:
        parents = " and ".join(sorted(map(short, vocabulary.ancestors(iri) - {iri})))
        page += (
            f"\n## {local_name(iri)}\n\n{short(iri)}{f', a kind of {parents}' if parents else ''}."
        )
        page += f" {vocabulary.definition(iri)}".rstrip() + "\n"
        rows = [
            [
                f"`{ours().key_for(term)}`",
                short(term),
                ", ".join(map(local_name, vocabulary.ranges(term))),
                vocabulary.definition(term),
            ]
            for term in vocabulary.properties_of(iri)
        ]
        page += "\n" + table(["Key", "Term", "Holds", "Meaning"], rows) if rows else ""
    return page


def metrics_page():
    def parameters(name):
        found = list(inspect.signature(BUILT_IN[name]).parameters.values())[1:]
        return ", ".join(
            f"`{p.name}`" + f" ({p.default})" * (p.default not in (None, ())) for p in found
        )

    rows = [
        [
            f"`{m.id}`",
            ", ".join(m.aliases),
            m.unit,
            "lower" if m.lower_is_better else "higher",
            parameters(m.id),
            m.description,
        ]
        for m in metrics().values()
    ]
    header = ["Metric", "Also called", "Unit", "Better", "Parameters (default)", "Meaning"]
    return f"""{NOTICE}# Built-in metrics

Names match whatever their letter case, spaces, hyphens and underscores. A number after `@` sets the
parameter, as in `ndcg@10` or `Acc@0.5`; `rouge1`, `rouge2`, `rougeL` and `rougeLsum` set the variant.
[Evaluators](evaluators.md) says what each kind expects as input.

{table(header, rows)}"""


def rules_page():
    rows = [[f"`{code}`", *texts] for code, texts in explanations().items()]
    return f"{NOTICE}# Rules\n\n{table(['Code', 'Finding', 'Why, and what to do'], rows)}"


def called(name, function):
    signature = inspect.signature(function)
    bare = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    text = re.sub(r"<function \w+ at \w+>", "...", str(inspect.Signature(bare)))
    returns = signature.return_annotation if inspect.isroutine(function) else "None"
    result = "" if returns == "None" else f" → `{returns}`"
    return f"### {name}\n\n`{name}{text}`{result}\n\n{inspect.cleandoc(function.__doc__)}\n\n"


def api_page():
    things = {name: getattr(ct, name) for name in ct.__all__}
    made = {name: things.pop(name) for name in ("Agent", "Evaluator", "Model", "Catalog", "Cache")}
    made |= {f"Catalog.{n}": f for n, f in vars(ct.Catalog).items() if not n.startswith("_")}
    made |= {f"Cache.{n}": getattr(ct.Cache, n) for n in ("add", "files", "prune")}
    made |= {f"Card.{n}": getattr(ct.Card, n) for n in ("from_dict", "to_dict", "save")}
    functions = {name: thing for name, thing in things.items() if inspect.isfunction(thing)}
    types = ", ".join(f"`{name}`" for name in things if name not in functions)
    return (
        f"{NOTICE}# Python reference\n\n[The Python API](python.md) has an example, and the "
        "attributes of results.\n"
        f"These can be imported for annotations and `except`: {types}.\n\n## Functions\n\n"
        + "".join(map(called, functions, functions.values()))
        + "## Classes\n\n"
        + "".join(map(called, made, made.values()))
    ).rstrip() + "\n"


PAGES = {
    "api.md": api_page,
    "vocabulary.md": vocabulary_page,
    "metrics.md": metrics_page,
    "rules.md": rules_page,
}

if __name__ == "__main__":
    for name, page in PAGES.items():
        Path(__file__).with_name(name).write_text(page(), "utf-8")
