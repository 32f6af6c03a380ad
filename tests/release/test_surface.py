"""What programs may rely on, a line for each thing, pinned in `surface.txt`.

A line may be added to that file. None may be changed or taken out: that would break a release.
"""

import inspect
import json
import pkgutil
import re
import shutil
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path

import click
from commands import commands
from lm_eval_logs import Log, sums
from models import fake_model
from outside import ROOT
from projects import cli, reported, write

import croissant_tasks as ct
from croissant_tasks.artifacts.refine import Refined
from croissant_tasks.base.jsonable import Jsonable
from croissant_tasks.check.codes import explanations

HERE = Path(__file__).parent
MADE = ("Catalog", "Cache", "Evaluator", "Model", "Agent")
# Objects whose keys are data.
OPEN = ("files", "facts", "counts", "setting", "datasets", "stale", "groups", "bindings", "refused")
OPEN += ("subtasks", "card")
CALLS = """
check project/claim.jsonld broken.jsonld
fmt project --check
show project/claim.jsonld
diff project/claim.jsonld project/secret.jsonld
freeze project/secret.jsonld --hide-reference --out project/public.jsonld
reproduce project/claim.jsonld --out again
run project/claim.jsonld --out one
run project/claim.jsonld --out two --repeat 1
verify run
score project/claim.jsonld --predictions run/outputs/predictions.csv
score upstream.jsonld --predictions both.csv --truth label
emit project/claim.jsonld --out pipeline
catalog add submission.zip --catalog catalog
catalog list --catalog catalog
catalog leaderboard sizes --catalog catalog
catalog standing claim --catalog catalog
catalog lineage claim --catalog catalog
import other.csv --from csv --catalog catalog
catalog conflicts --catalog catalog
catalog system Llama-3-8B
catalog system Llama-3-70B Llama-2-70B
catalog system Llama-3-8B --by date
catalog alias Llama-3-8B ours --catalog catalog
catalog query
catalog query ASK{}
catalog export --out release --catalog catalog
catalog verify release
export run --to csv --catalog catalog
embed project/claim.jsonld --into README.md
site --out site
submit run --out packed.zip
catalog remove riddles --catalog catalog
implement project/claim.jsonld --out attempts
bench project/claim.jsonld --agent true --condition card --out bench
audit one --model-url URL --model m
draft paper.md --model-url URL --model m
replay log --out replays
diff one run
cache add both.csv
cache list
cache prune
new evaluator
keygen new.key
sign one --key new.key
"""


def pinned(section, found):
    lines = (HERE / "surface.txt").read_text().splitlines()
    known = {line for line in lines if line.startswith(section)}
    found = {f"{section} {line}" for line in found}
    # An option may become repeatable.
    lost = known - found - {line.removesuffix(" (repeatable)") for line in found}
    assert not lost, "These would break:\n" + "\n".join(sorted(lost))
    assert not found - known, "If meant, add to surface.txt:\n" + "\n".join(sorted(found - known))


def arguments(name, function):
    yield name
    parameters = (p for p in inspect.signature(function).parameters.values() if p.name != "self")
    for place, p in enumerate(parameters, 1):
        kind = f"argument {place}" if p.kind == p.POSITIONAL_OR_KEYWORD else "keyword"
        default = getattr(p.default, "__name__", repr(p.default))
        yield f"{name}: {kind} {p.name}" + ("" if p.default is p.empty else f" = {default}")


def documented():
    """Each class in the manual's table of results, with the attributes that it shows."""
    modules = pkgutil.walk_packages(ct.__path__, "croissant_tasks.")
    names = (found.name for found in modules if not found.name.endswith("__main__"))
    classes = [
        c for name in names for c in vars(import_module(name)).values() if inspect.isclass(c)
    ]
    classes.sort(
        key=lambda c: (issubclass(c, Jsonable), c.__module__.startswith("croissant_tasks"))
    )
    by_name = {c.__name__: c for c in classes} | {name: getattr(ct, name) for name in ct.__all__}
    table = (ROOT / "docs/python.md").read_text().partition("## Results")[2].partition("\n## ")[0]
    for name, shown in re.findall(r"^\| `(\w+)` \| (.*) \|$", table, re.M):
        yield by_name[name], re.findall(r"`(\w+)(?:\(\))?`", shown)


def test_the_python_api():
    found = []
    for name in ct.__all__:
        thing = getattr(ct, name)
        is_called = inspect.isfunction(thing) or name in MADE
        found += arguments(name, thing) if is_called else [name]
    for kind in (ct.Catalog, ct.Cache):
        for name, method in inspect.getmembers(kind, inspect.isfunction):
            found += arguments(f"{kind.__name__}.{name}", method) if name[0] != "_" else ()
    for kind, attributes in documented():
        own = {f.name for f in fields(kind)} if is_dataclass(kind) else {"path"}
        for attribute in attributes:
            assert attribute in own or hasattr(kind, attribute), (kind, attribute)
            name, member = f"{kind.__name__}.{attribute}", getattr(kind, attribute, None)
            found += arguments(name, member) if callable(member) else [name]
    pinned("python", found)


def test_the_commands():
    found = []
    for name, command in commands().items():
        found.append(name)
        places = (p for p in command.params if isinstance(p, click.Argument))
        found += (f"{name}: argument {n}{'...' * (p.nargs < 0)}" for n, p in enumerate(places, 1))
        for p in command.params:
            spellings = p.opts + p.secondary_opts if isinstance(p, click.Option) else ()
            for word in spellings:
                marks = {"flag": p.is_flag, "repeatable": p.multiple, "required": p.required}
                found.append(f"{name}: {word}" + "".join(f" ({m})" for m in marks if marks[m]))
                if type(p.default) in (str, int, float):
                    found.append(f"{name}: {word} is {p.default} by default")
            found += (f"{name}: {p.opts[0]} {choice}" for choice in getattr(p.type, "choices", ()))
    pinned("command", found + [f"ct-shacl explain {code}" for code in explanations()])


def keys(data, above=""):
    for item in data if isinstance(data, list) else [data]:
        for key, value in item.items() if isinstance(item, dict) else ():
            yield above + key
            yield from keys(value, f"{above}{key}.") if key not in OPEN else ()


def test_the_json_keys(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(min((HERE / "stored").iterdir()), tmp_path / "old"))
    write(Path("broken.jsonld"), "{")
    write(Path("paper.md"), "The Riddles benchmark.")
    write(Path("both.csv"), "label,prediction\na,a\n")
    write(Path("other.csv"), Path("table.csv").read_text().replace("64.0", "46.0"))
    Log(Path("log"), sums=sums()).save()
    reported("m", 1).save("upstream.jsonld")
    fact = {"topic": "name", "value": "Riddles", "quote": "Riddles benchmark"}
    lead = {"kind": "copied", "message": "m", "file": "code/predict.py", "quote": "import json"}
    reply = {"facts": [fact, fact | {"quote": "none such", "value": "x"}], "results": []}
    reply |= {"findings": [lead], "refuted": []}
    found = [f"refine: {key}" for key in Refined(tmp_path, ct.verify("run"), ()).to_dict()]
    with fake_model(reply) as (model, _):
        for line in CALLS.strip().splitlines():
            words = line.replace("URL", model.url).split()
            result = cli(*words, "--format", "json")
            assert result.stdout, (line, result.stderr)
            name = " ".join(words[: 1 + (words[0] in ("catalog", "cache"))])
            found += (f"{name}: {key}" for key in keys(json.loads(result.stdout)))
    assert not [line for line in found if "_" in line], "JSON keys are in camelCase."
    pinned("json", found)
