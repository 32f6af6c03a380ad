"""Drafts cards from a paper: a model extracts facts, we confirm its quotes, and it repairs errors."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...base.digests import file_hash
from ...base.files import require_empty, write_text
from ...base.format_version import FORMAT_VERSION
from ...base.json_text import dumps
from ...base.llm import Model, Session, Usage
from ...base.paths import PathLike, slug
from ...base.progress import Log, silent
from ...base.templates import render
from ...cards.card import Card
from ...cards.identity import valid_uri
from ...check.checker import check_cards
from ...check.findings import Report
from ...errors import CroissantTasksError
from ...formats.model import stated_only
from ...jsonld.namespaces import LOCAL_BASE
from .paper import Paper, parts, read_paper, read_repository

if TYPE_CHECKING:
    from .confirmed import Confirmed
    from .replies import Reading, TablesReading
    from .to_cards import Drafter

RECORD = "draft.json"
_REPAIRS = 2
_MOST_SENT_BACK = 60
# Asking the model again cannot fix these. A benchmark's own metric, for example, needs code.
_NOT_REPAIRABLE = ("unknown-metric", "metric-not-reported", "placeholder-id")


@dataclass(frozen=True)
class Draft:
    """`rejected` lists what the model said that is not in the source. `report` is the final check.

    `scores` lists the confirmed scores, each with its quote or its table, row and column.
    """

    folder: Path
    cards: tuple[str, ...]
    gaps: tuple[str, ...]
    rejected: tuple[dict[str, Any], ...]
    notes: tuple[str, ...]
    report: Report
    usage: Usage
    finished: bool
    scores: tuple[dict[str, Any], ...] = ()

    def to_dict(self) -> dict[str, Any]:
        lists = ("cards", "gaps", "scores", "rejected", "notes")
        own = {key: list(getattr(self, key)) for key in lists}
        findings = [finding.to_dict() for finding in self.report.findings]
        return {
            "formatVersion": FORMAT_VERSION,
            **own,
            "finished": self.finished,
            "conforms": self.report.conforms,
            "findings": findings,
            "usage": self.usage.to_dict(),
        }


def draft(
    paper: PathLike,
    out: PathLike,
    model: Model,
    *,
    repo: PathLike | None = None,
    about: str | None = None,
    id: str | None = None,
    part_size: int = 24_000,
    log: Log = silent,
) -> Draft:
    """Sends the paper, and a repository's descriptions, to `model`, `part_size` characters at a time.

    `about` names the one benchmark to read, where the paper has several. If the model fails midway,
    what was confirmed until then is written, with a note.
    """
    paper, out, session = Path(paper), Path(out), Session(model)
    from .confirmed import Confirmed
    from .mentions import mentions, unread
    from .replies import Reading, TablesReading
    from .tables import questions
    from .to_cards import Drafter

    require_empty(out)
    if (id and not valid_uri(id)) or part_size < 500:
        raise CroissantTasksError(
            "The id must be a URI, such as https://lab.example/task, and a part at least "
            "500 characters."
        )
    documents = {paper.name: read_paper(paper)} | (_repository(Path(repo)) if repo else {})
    known = Confirmed(
        [line for document in documents.values() for line in document.lines],
        [table for document in documents.values() for table in document.tables],
        {name: text for each in documents.values() for name, text in mentions(each).items()},
    )
    origin = {"@type": "FileObject", "name": paper.name, "sha256": file_hash(paper)}

    def drafter() -> Drafter:
        mark = {"modelMade": model.name, "creativeWorkStatus": "Draft", "wasDerivedFrom": origin}
        name = slug(paper.stem.removesuffix(".tar"), "-")
        base = id or f"{LOCAL_BASE}{name}-{origin['sha256'][:6]}"
        return Drafter(known, base, mark, is_task=bool(id))

    finished = True
    try:
        for name, document in documents.items():
            texts = list(parts(document.lines, part_size)) if document.lines else []
            for number, text in enumerate(texts, 1):
                log(f"Reading {name}, part {number} of {len(texts)}")
                _read(session, "extract.md", Reading, text, about, known)
        texts = list(questions(known.grids.values(), part_size, model.reply_tokens))
        for number, text in enumerate(texts, 1):
            log(f"Reading tables, part {number} of {len(texts)}")
            _read(session, "tables.md", TablesReading, text, about, known)
        for _ in range(_REPAIRS):
            if not _repair(session, _check(drafter(), out), known, log):
                break
    except CroissantTasksError as error:
        if not known.facts and not known.scores():
            raise
        finished = False
        known.notes[f"The draft is unfinished. {error}"] = None
    cards = (last := drafter()).cards()
    gaps = (
        *last.results.gaps(),
        *(gap for document in documents.values() for gap in unread(document)),
    )
    for name, card in cards.items():
        write_text(out / name, dumps(card).encode(errors="replace").decode())
    scores = tuple(score.to_dict() for score in known.scores())
    rejected, notes, report = tuple(known.rejected), tuple(known.notes), check_cards(out)
    done = Draft(out, tuple(cards), gaps, rejected, notes, report, session.usage, finished, scores)
    write_text(out / RECORD, dumps(done.to_dict()).encode(errors="replace").decode())
    return done


def _repository(folder: Path) -> dict[str, Paper]:
    """A README's tables are read as a paper's are. Their names say which file they are in."""
    documents = {}
    for name, lines in read_repository(folder).items():
        document = Paper(lines)
        is_markdown = name.lower().endswith(".md") and any(line.text.strip() for line in lines)
        if is_markdown and (read := read_paper(folder / name)).tables:
            tables = [replace(table, name=f"{table.name} of {name}") for table in read.tables]
            document = Paper(read.lines, tables)
        documents[f"{folder}/{name}"] = document
    return documents


def _read(
    session: Session,
    template: str,
    reply: type[Reading | TablesReading],
    text: str,
    about: str | None,
    known: Confirmed,
) -> None:
    """The model gets one chance to correct what is rejected."""
    values = {"text": text, "about": about, "main": about or known.value("name")}

    def ask(rejected: list[dict[str, Any]], more: int = 0) -> list[dict[str, Any]]:
        facts = {topic: known.value(topic) for topic in known.facts}
        brief = list(map(stated_only, rejected))
        prompt = render(template, __package__, known=facts, rejected=brief, more=more, **values)
        return known.take(session.ask(prompt.decode(), reply))

    if rejected := ask([]):
        shown = _spread(rejected)
        ask(shown, len(rejected) - len(shown))


def _spread(rejected: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """One misnamed column fails in every row, so each row and column is shown before any is repeated."""
    seen: set[tuple[Any, ...]] = set()
    first, rest = list[dict[str, Any]](), list[dict[str, Any]]()
    for entry in rejected:
        lines = {(entry.get("table"), axis, entry.get(axis)) for axis in ("row", "column")}
        (rest if "table" in entry and lines <= seen else first).append(entry)
        seen |= lines
    return first + rest[: max(0, _MOST_SENT_BACK - len(first))]


def _check(drafter: Drafter, out: Path) -> Report:
    cards = [Card.from_dict(card, out / name) for name, card in drafter.cards().items()]
    return check_cards(cards, ignore=_NOT_REPAIRABLE)


def _repair(session: Session, report: Report, known: Confirmed, log: Log) -> bool:
    """Returns whether anything changed. A correction has to be in the source like any other fact."""
    from .replies import Fact, Reading, Result

    if not report.findings:
        return False
    log(f"Repairing from the checker's findings ({len(report.findings)})")
    before = dict(known.facts), dict(known.sentences)
    findings = [f"{Path(f.path).name}: {f.message}" for f in report.findings[:30]]
    facts = [fact.model_dump(exclude={"corrects"}) for fact, _ in known.facts.values()]
    results = [Result(**score.to_dict()).model_dump() for score in known.sentences.values()]
    values = {"findings": findings, "facts": facts, "results": results[:_MOST_SENT_BACK]}
    reading = session.ask(render("repair.md", __package__, **values).decode(), Reading)
    entries: list[Fact | Result] = [*reading.facts, *reading.results]
    for entry in entries:
        if not entry.value:
            known.withdraw(entry)
    reading.facts = [fact for fact in reading.facts if fact.value]
    reading.results = [result for result in reading.results if result.value]
    known.take(reading, replace=True)
    return (known.facts, known.sentences) != before
