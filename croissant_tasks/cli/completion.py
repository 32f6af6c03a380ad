"""Shell completion: the kinds of value that commands take, and `ct completion`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import croissant_tasks as api

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

# Lists the names to offer, given the --catalog option.
Names = Callable[[str | None], Iterable[str]]


class _Text(click.types.StringParamType):
    """Text that click does not validate. It completes as a known name, or else as a path."""

    def __init__(self, name: str, path: str | None = None, names: Names | None = None) -> None:
        self.name, self._path, self._names = name, path, names

    def shell_complete(
        self, ctx: click.Context, param: Any, incomplete: str
    ) -> list[CompletionItem]:
        import glob

        from click.shell_completion import CompletionItem

        found = []
        # Shells offer either paths or words, so a path that fits goes first.
        if self._names and not (self._path and next(glob.iglob(glob.escape(incomplete) + "*"), "")):  # noqa: PTH207
            with suppress(api.CroissantTasksError, OSError):
                names = self._names(ctx.params.get("catalog") or os.environ.get("CT_CATALOG"))
                found = sorted({n for n in names if n.startswith(incomplete) and n.isprintable()})
        paths = [CompletionItem(incomplete, self._path)] if self._path else []
        return [CompletionItem(name) for name in found] or paths


def _cards(*kinds: str) -> Names:
    def names(catalog: str | None) -> Iterable[str]:
        from ..catalog.catalog import reading
        from ..catalog.index.lookups import items_of_kind
        from ..jsonld.namespaces import local_name

        with reading(Path(catalog) if catalog else None) as index:
            return [local_name(iri) for kind in kinds for iri in items_of_kind(index, kind)]

    return names


def _metrics(catalog: str | None) -> Iterable[str]:
    from ..cards.metrics import metrics

    return metrics()


def _codes(catalog: str | None) -> Iterable[str]:
    from ..check.codes import explanations

    return explanations()


def _queries(catalog: str | None) -> Iterable[str]:
    return (query.name for query in api.Catalog(catalog).saved_queries())


FILE, PATH, DIR = _Text("file", "file"), _Text("path", "file"), _Text("dir", "dir")
CARD = _Text("card", "file", _cards("task", "contract", "dataset", "evaluator", "solution"))
CONTRACT = _Text("card", "file", _cards("contract"))
SOLUTION = _Text("card", "file", _cards("solution"))
TASK = _Text("name", names=_cards("task"))
METRIC, CODE = _Text("metric", names=_metrics), _Text("code", names=_codes)
QUERY = _Text("query", "file", _queries)


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and names.

    Load it in your shell's start-up file; in fish, with: ct completion fish | source

    \b
    Example: eval "$(ct completion bash)"
    """
    from click.shell_completion import get_completion_class

    script = get_completion_class(shell)
    assert script
    for program in ("ct", "ct-shacl"):
        variable = f"_{program}_COMPLETE".replace("-", "_").upper()
        click.echo(script(ctx.find_root().command, {}, program, variable).source())
