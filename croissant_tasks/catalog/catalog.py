"""The public `Catalog` class. Its methods import their modules late, so that commands start fast."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..base.paths import PathLike
from ..base.progress import Progress
from ..cards.resolver import CardLike, several
from ..errors import CroissantTasksError
from . import layout
from .index import lookups
from .index.index import Index, Snapshot
from .sparql.text import SavedQuery, query_text, saved_queries, unknown_terms

if TYPE_CHECKING:
    from .identities.alias import Aliased
    from .release import Inventory
    from .reports.answers import Boards, Listing, Scores
    from .reports.conflicts import Conflict
    from .reports.lineage import Lineage
    from .reports.series import History, SideBySide
    from .reports.standing import Standing
    from .reports.system_scores import SystemScores
    from .sparql.client import Endpoint
    from .sparql.results import Answer
    from .storage.add import Added
    from .storage.transaction import OnConflict

GRAPH = "urn:croissant-tasks:catalog"


class Catalog:
    """The catalog in a folder plus the bundled one, or the bundled one alone if there is no folder.

    With `endpoint`, questions go to that SPARQL server, and changes are published to `endpoint_graph`.
    `progress` is called with a step's name, the number done and the total. Files that had to be
    left out are reported through the logger `croissant_tasks`.
    """

    def __init__(
        self,
        folder: PathLike | None = None,
        *,
        endpoint: str | None = None,
        update_endpoint: str | None = None,
        endpoint_graph: str = GRAPH,
        progress: Progress = None,
    ) -> None:
        self.folder = Path(folder) if folder else None
        self.endpoint = endpoint
        self._remote = (endpoint, update_endpoint, endpoint_graph) if endpoint else None
        self._progress = progress

    def __fspath__(self) -> str:
        return str(self._own_folder())

    def __bool__(self) -> bool:
        return self.folder is not None

    def _own_folder(self) -> Path:
        if self.folder is None:
            raise CroissantTasksError("The bundled catalog is read-only. Use --catalog.")
        return self.folder

    def _endpoint(self, timeout: float = 300) -> closing[Endpoint]:
        from .sparql.client import Endpoint

        if self._remote is None:
            raise CroissantTasksError("Name the server to publish to with --endpoint.")
        return closing(Endpoint(*self._remote, timeout))

    @contextmanager
    def _source(self) -> Iterator[lookups.Source]:
        with self._endpoint() if self._remote else reading(self.folder, self._progress) as source:
            yield source

    def add(
        self,
        items: CardLike | Iterable[CardLike],
        *,
        on_conflict: OnConflict = "refuse",
        run_evaluators: bool = False,
        keep_failed: bool = False,
        keys: Iterable[PathLike] = (),
    ) -> Added:
        """Adds cards, folders of cards, runs and runs' archives. If any is refused, none is added.

        A run whose evaluator runs code can be replayed only with `run_evaluators`. With
        `keep_failed`, incomplete runs are kept too. With `keys`, one of them must have signed each run.
        """
        from .storage.add import add
        from .storage.transaction import RunTerms

        if on_conflict not in ("refuse", "skip", "replace", "keep"):
            choices = "refuse, skip, replace or keep"
            raise CroissantTasksError(f'on_conflict is {choices}, not "{on_conflict}".')
        terms = RunTerms(run_evaluators, keep_failed, tuple(map(Path, several(keys))))
        added = add(self._own_folder(), several(items), on_conflict, terms, self._progress)
        if self._remote:
            self.publish()
        return added

    def remove(self, names: str | Iterable[str]) -> tuple[str, ...]:
        """Removes cards and runs by id, name or path. Returns their ids."""
        from .storage.remove import remove

        removed = remove(self._own_folder(), several(names), self._progress)
        if self._remote:
            self.publish()
        return removed

    def alias(
        self,
        name: str,
        others: str | Iterable[str],
        *,
        kind: str | None = None,
        remove: bool = False,
    ) -> Aliased:
        """States in cards that names are one system, or tasks one benchmark. `remove` undoes that.

        `kind` is "system" or "benchmark". By default it is what the catalog knows the names as.
        """
        from ..cards.card import Card
        from .identities.alias import plan_alias

        folder = self._own_folder()
        with reading(folder if folder.exists() else None, self._progress) as snapshot:
            plan = plan_alias(snapshot, name, several(others), kind, joins=not remove)
        if plan.removed:
            self.remove(plan.removed)
        if plan.cards:
            self.add(map(Card.from_dict, plan.cards), on_conflict="skip")
        return plan

    def publish(self) -> int:
        """Makes the server mirror the catalog. Returns how many cards had to be sent."""
        from .index.paired_tests import PairedTests
        from .reports.leaderboard import boards, scores_for

        with self._endpoint() as endpoint, reading(self.folder, self._progress) as snapshot:
            sent = endpoint.publish(snapshot, layout.catalog_id(self.folder), self._progress)
            # A server has no run's files, so it gets the tests that its boards will ask for.
            tests = PairedTests(snapshot)
            boards(*scores_for(snapshot, None, reported=False), tests=tests)
            endpoint.replace_tests(list(tests.statements()))
            return sent

    def saved_queries(self) -> tuple[SavedQuery, ...]:
        """The bundled queries, and those in the catalog's `queries` folder."""
        return tuple(saved_queries(self.folder).values())

    def query(
        self, query: str, parameters: Mapping[str, Any] = {}, *, timeout: float = 30
    ) -> Answer:
        """Answers SPARQL text, a file of it or a saved query's name. `parameters` fill its $names."""
        from .sparql.parameters import with_values
        from .sparql.query import QueryTimeout, evaluate
        from .sparql.results import Answer

        text, shown = query_text(str(query), self.folder)
        if self._remote:
            with self._endpoint(timeout) as endpoint:
                text = with_values(text, parameters, endpoint)
                evaluate(text, shown, None, timeout)
                found = endpoint.evaluate(text)
        else:
            with reading(self.folder, self._progress, with_store=True) as snapshot:
                text = with_values(text, parameters, snapshot)
                try:
                    found = evaluate(text, shown, snapshot.index.store, timeout)
                except QueryTimeout as error:
                    raise QueryTimeout(f"{str(error)[:-1]}, or raise --timeout.") from None
        return Answer.read(found, unknown_terms(text))

    def list(
        self,
        kind: str = "task",
        *,
        search: str | None = None,
        paper: str | None = None,
        domain: str | None = None,
        metric: str | None = None,
        dataset: str | None = None,
        scale: str | None = None,
        status: str | None = None,
    ) -> Listing:
        """Tasks, or another kind of card. Text filters match any part, in any letter case."""
        from .reports.answers import Listing
        from .reports.contents import Contents

        wanted = {"search": search, "paper": paper, "domain": domain, "metric": metric}
        wanted |= {"dataset": dataset, "scale": scale, "status": status}
        with self._source() as source:
            found = Contents(source).listed(kind)
            return Listing(f for f in found if all(f.matches(k, v) for k, v in wanted.items() if v))

    def scores(self, task: str | None = None) -> Scores:
        """Every score of a task and its subtasks, or of all tasks, verified or not."""
        from .reports.answers import Scores
        from .reports.leaderboard import scores_for

        with self._source() as source:
            return Scores(scores_for(source, task, reported=True)[0])

    def leaderboard(
        self,
        task: str | None = None,
        *,
        reported: bool = False,
        metric: str | None = None,
        top: int | None = None,
        lower_is_better: bool | None = None,
        subset: str | None = None,
        split: str | None = None,
        shots: int | None = None,
        join_revisions: bool = False,
        fold: bool = False,
    ) -> Boards:
        """Verified scores, and with `reported` the others too, ranked where they can be compared.

        A suite ranks averages; `join_revisions` lets one draw on all of a model's revisions. With
        `fold`, only the first boards of the headline metric are read, and `folded` names the rest.
        """
        from .reports.folding import Leaderboards, Request

        wanted = {"subset": subset, "split": split, "shots": shots}
        facets = tuple(pair for pair in wanted.items() if pair[1] is not None)
        request = Request(reported, metric, top, lower_is_better, facets, join_revisions)
        with self._source() as source:
            found = Leaderboards(source, task, request)
            return found.folded() if fold else found.whole()

    def system(
        self, name: str, *, task: str | None = None, metric: str | None = None, fold: bool = False
    ) -> SystemScores:
        """Every score of a system, under any of its names. "NAME @ VARIANT" gives one variant.

        With `fold`, a task that has a main_score gives only that, and one with many subsets nothing.
        """
        from .reports.system_scores import SystemReport

        with self._source() as source:
            return SystemReport(source, task, metric, fold).of(name)

    def history(
        self,
        name: str,
        by: str = "checkpoint",
        *,
        task: str | None = None,
        metric: str | None = None,
        fold: bool = False,
    ) -> History:
        """A system's scores by "checkpoint" or "date". The options are those of `system`."""
        from .reports.series import history

        return history(self.system(name, task=task, metric=metric, fold=fold), by)

    def side_by_side(
        self,
        name: str,
        other: str,
        *,
        task: str | None = None,
        metric: str | None = None,
        fold: bool = False,
    ) -> SideBySide:
        """Two systems' scores, paired where they can be compared. The options are those of `system`."""
        from .reports.series import side_by_side

        each = (self.system(one, task=task, metric=metric, fold=fold) for one in (name, other))
        return side_by_side(*each)

    def standing(self, contract: str) -> Standing:
        """How well the catalog's runs support a contract's claim."""
        from .reports.standing import standings

        with self._source() as source:
            iri = lookups.resolve(source, contract, ["contract"])
            if not lookups.items_by_id(source, [iri]):
                raise CroissantTasksError(f"The catalog has no contract {iri}.")
            return standings(source, [iri])[iri]

    def lineage(self, name: str) -> Lineage:
        """What a card or run depends on, and the scores that depend on it."""
        from .reports.lineage import lineage

        with self._source() as source:
            return lineage(source, lookups.resolve(source, name))

    def conflicts(self) -> tuple[Conflict, ...]:
        """Conflicting ids, one system with several scores in one setting, and disputed claims."""
        from .reports.conflicts import id_conflicts, score_conflicts

        with self._source() as source:
            ids = id_conflicts(source) if isinstance(source, Snapshot) else ()
            return (*ids, *score_conflicts(source))

    def export(
        self, out: PathLike, *, to: Iterable[str] = ("nquads", "trig", "jsonld")
    ) -> Inventory:
        """Writes a release into the folder `out`."""
        from .release import write_release

        with reading(self.folder, self._progress) as snapshot:
            return write_release(snapshot, Path(out), several(to), self._progress)

    def verify(self, *, run_evaluators: bool = False) -> Inventory:
        """Checks a release against its hashes; or checks every card and replays every run."""
        from .integrity import verify

        return verify(self.folder, run_evaluators, self._progress)


@contextmanager
def reading(
    folder: Path | None, progress: Progress = None, *, with_store: bool = False
) -> Iterator[Snapshot]:
    with Index(folder, progress).reading(with_store=with_store) as snapshot:
        for note in snapshot.warnings():
            layout.log.warning("%s", note)
        yield snapshot
