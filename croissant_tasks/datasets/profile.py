"""Profiles a Croissant dataset for a new problem: its truth field, key, splits and counts."""

from __future__ import annotations

import logging
import os
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..base import resources
from ..base.digests import file_list
from ..base.json_text import Json
from ..base.messages import first_few, plural
from ..base.paths import host_of
from ..cards.card import Card
from ..cards.metrics import OF_ONE_CLASS, find_metric
from ..errors import CroissantTasksError
from ..jsonld.namespaces import local_name
from ..tables.nested import ABSENT, follow, splits
from .dataset import Dataset, field_type
from .description import short
from .distribution import is_croissant, local_hashes
from .leaves import is_array
from .media_types import AUDIO, TRANSCRIPTS
from .splits import SCORED, TRAINING, by_name, declared_splits, spelling

_USUAL_TRUTH = ("label", "target", "answer", "class", "y")
_METRIC_OF_STANDARD = {
    "lines": "chrf",
    "trec": "map",
    "squad": "exact_match",
    "conll": "span_f1",
    "coco": "coco_map",
}

_log = logging.getLogger("croissant_tasks")


def link_to(card: Card | None, folder: Path) -> str:
    """Links by path, which survives a change of id. Bundled and embedded cards are linked by id."""
    if card is None:
        return "TODO"
    is_bundled = (card.id or "").startswith(resources.CATALOG_PREFIX)
    if card.path is None or host_of(card.path) or is_bundled:
        return card.id or "TODO"
    return quote(Path(os.path.relpath(card.path, folder)).as_posix())


class DatasetProfile:
    """Records are counted only if all the data is local. Nothing is downloaded.

    `chosen` names the splits to score and to train on, in place of those with the usual names.
    """

    def __init__(
        self,
        card: Card,
        record_set: str | None,
        truth: str | None,
        train_rows: int | None,
        chosen: tuple[str | None, str | None] = (None, None),
    ) -> None:
        self.train_rows = train_rows
        self._chosen = dict(zip((SCORED, TRAINING), chosen, strict=True))
        if card.kind != "dataset" or not is_croissant(card.root):
            raise CroissantTasksError(f"{card.source.path} is not a Croissant dataset.")
        self.card, self.dataset = card, Dataset(card.root)
        names = list(self.dataset.record_sets)
        if not names or record_set not in (None, *names):
            raise CroissantTasksError(
                f"{card.source.path} has the record sets: {', '.join(names) or 'none'}."
            )
        self.record_set = record_set or max(
            sorted(names),
            key=lambda n: (self._find(truth, n) is not None, len(self.dataset.fields(n))),
        )
        self.fields = self.dataset.fields(self.record_set)
        if truth and not self._find(truth, self.record_set):
            raise CroissantTasksError(
                f'"{self.record_set}" has no field "{truth}". It has: {", ".join(self.fields)}.'
            )
        labels = [name for name, field in self.fields.items() if _is_label(field)]
        usual = [
            name
            for name, field in self.fields.items()
            if {name.lower(), (field.source.extract.column or "").lower()} & set(_USUAL_TRUTH)
        ]
        self.truth = self._find(truth, self.record_set) or next(
            iter(labels + usual), self._named("truth")
        )
        sets = card.root.nodes("cr:recordSet")
        own = [found for found in sets if local_name(found.id) == local_name(self.record_set)]
        keys = own[0].nodes("cr:key") if own else []
        key = local_name(keys[0].id) if len(keys) == 1 else self._named("id")
        declared, self._split_names = declared_splits(self.dataset, self.record_set)
        self._split_field = declared or self._named("split")
        self.key = key if key in self.fields and key != self.truth else None
        self.splits: Counter[str | None] = Counter()
        self.files: dict[str, str] = {}
        self._classes: set[int] = set()
        self._unlabelled: Counter[str | None] = Counter()
        files = card.root.nodes("distribution")
        if not any(":" in (file.text("contentUrl") or "") for file in files):
            self._read()
        else:
            self.splits.update(dict.fromkeys(self._split_names, 0))
        used = self.dataset.sources_of(self.record_set)
        others = [n for n in names if n not in used and not self.dataset.record_sets[n].data]
        if others and not record_set:
            message = 'The record set "%s" is used. Name another with --record-set: %s.'
            _log.warning(message, self.record_set, first_few(others, 10))

    def _find(self, name: str | None, record_set: str) -> str | None:
        """The field that has this id, with or without its record set's, or this name or column.

        A path into a nested field, such as `answers.text`, stands for itself.
        """
        fields = self.dataset.fields(record_set)
        if not name or short(name, record_set) in fields:
            return name and short(name, record_set)
        found = [key for key, f in fields.items() if name in (f.name, f.source.extract.column)]
        if not found and _field_at(fields, short(name, record_set)):
            return short(name, record_set)
        return found[0] if len(found) == 1 else None

    def _named(self, usual: str) -> str | None:
        """The field of that name, in any letter case."""
        if usual in self.fields:
            return usual
        return next((name for name in self.fields if name.lower() == usual), None)

    def _read(self) -> None:
        ids = set()
        self.files = local_hashes(self.card.root, {})
        for record in self.dataset.records(self.record_set):
            value = record.get(self._split_field or "")
            split = None if value is None else str(value)
            self.splits[split] += 1
            if (truth := follow(record, self.truth or "")) in (None, "", ABSENT):
                self._unlabelled[split] += 1
            else:
                self._classes.add(hash(str(truth)))
            ids.add(str(record.get(self.key or "")))
        if len(ids) < self.splits.total():
            self.key = None

    @property
    def truth_type(self) -> str:
        return field_type(_field_at(self.fields, self.truth)) if self.truth else "Text"

    @property
    def is_transcribed(self) -> bool:
        has_sound = any(str(field.data_type).endswith(AUDIO) for field in self.fields.values())
        return has_sound and (self.truth or "").lower() in TRANSCRIPTS

    @property
    def standard(self) -> str | None:
        """The field's own format, if the dataset is one such file."""
        from .columns import STANDARDS

        labels = [file.text("encodingFormat") for file in self.card.root.nodes("distribution")]
        labels = [label for label in labels if label != "application/zip"]
        return STANDARDS.get(labels[0] or "") if len(labels) == 1 else None

    def evaluator_settings(self, metric: str) -> Json:
        known, settings = find_metric(metric)[0], Json()
        if self.standard:
            settings["outputFormat"] = self.standard
        if known and known.id in ("wer", "cer") and self.is_transcribed:
            settings["parameters"] = {"normalize": ["case", "punctuation", "whitespace"]}
        if known and known.id in OF_ONE_CLASS and len(self._classes) > 2:
            settings["parameters"] = {"average": "macro"}
        scored = self._split_for(SCORED) if self.train_rows is None else None
        blank = self._unlabelled[scored] if scored else self._unlabelled.total()
        if self.truth and blank:
            _log.warning(
                '"%s" is empty in %d of the records, which are not scored.', self.truth, blank
            )
            settings["onNullTruth"] = "skip"
        return settings

    def usual_metric(self) -> str:
        if self.standard:
            return _METRIC_OF_STANDARD[self.standard]
        kind = self.truth_type
        if kind == "Integer" and len(self._classes) > max(self.splits.total() / 2, 10):
            _log.warning(
                '"%s" seldom repeats. If it is a quantity, pass --metric rmse.', self.truth
            )
        if self.is_transcribed:
            return "wer"
        return "rmse" if kind == "Float" else "accuracy"

    def _split_for(self, names: tuple[str, ...]) -> str | None:
        found = by_name(self.splits, self._split_names)
        if (chosen := self._chosen[names]) is None:
            taken = {found.get(spelling(name)) for name in self._chosen.values() if name}
            return next((found[n] for n in names if n in found and found[n] not in taken), None)
        if not self._split_field:
            raise CroissantTasksError(
                f'"{self.record_set}" has no field of splits. Divide it with --train-rows.'
            )
        if self.splits and spelling(local_name(chosen)) not in found:
            known = first_few([local_name(split) for split in self.splits if split], 20)
            raise CroissantTasksError(f'There is no split "{chosen}". It has {known}.')
        return found.get(spelling(local_name(chosen)), chosen)

    def scopes(self, folder: Path) -> Json:
        def scope(split: str | None) -> Json:
            found = {
                "dataset": link_to(self.card, folder),
                "version": self.card.root.text("version"),
                "recordSet": self.record_set,
                "split": split,
                "splitField": self._split_field if split and self._split_field != "split" else None,
                "count": self.splits[split],
                "files": file_list(self.files),
            }
            return {key: value for key, value in found.items() if value}

        if self.train_rows is not None:
            if any(self._chosen.values()):
                raise CroissantTasksError("Pass either --train-rows or the names of splits.")
            cut, total, whole = self.train_rows, self.splits.total(), scope(None)
            if cut < 1 or 0 < total <= cut:
                raise CroissantTasksError(
                    f"Training on {cut} of the {plural(total, 'row')} leaves one side empty."
                )
            scored_count = {"count": total - cut} if total else {}
            return {
                "trainingData": {"name": "train", **whole, "count": cut, "rows": f"0:{cut}"},
                "dataScope": {"name": "test", **whole, **scored_count, "rows": f"{cut}:"},
            }
        scored, training = self._split_for(SCORED), self._split_for(TRAINING)
        if scored and scored == training:
            raise CroissantTasksError(f'"{scored}" cannot be both scored and trained on.')
        trained = {"trainingData": scope(training)} if training else {}
        if scored is None and not (self._split_field or self.splits):  # Its size is not known yet.
            return {"dataScope": scope(None) | {"rows": "0:"}}
        if scored is None and self._split_field:
            listed = ", ".join(local_name(split) for split in self.splits if split)
            choices = f" ({listed})" if listed else ', or "rows" or "count" in its place'
            todo = scope(f"TODO: the split to score{choices}")
            return {"dataScope": todo, **(trained if self._chosen[TRAINING] else {})}
        if scored and not (self.splits.total() or self._chosen[SCORED]):
            message = (
                'The split "%s" is scored. If its labels are withheld, name another with --split.'
            )
            _log.warning(message, local_name(scored))
        # A split with a usual name is left out on purpose. Any other may be a slip.
        usual = by_name(self.splits, self._split_names)
        known = {split for name, split in usual.items() if name in SCORED + TRAINING}
        known |= {split for split in (scored, training) if split}
        unused = [split for split in +self.splits if scored and split not in known]
        for split in unused[:5]:
            message = 'The split is "%s" in %d of the records, which are not used.'
            _log.warning(message, split or "", self.splits[split])
        return {"dataScope": scope(scored), **trained}


def _field_at(fields: dict[str, Any], path: str) -> Any:
    """The field of that name, or the subfield that a path such as `turns.0.text` leads to."""
    if path in fields:
        return fields[path]
    for name, rest in splits(path):
        if (field := fields.get(name)) is None:
            continue
        if is_array(field):
            index, _, rest = rest.partition(".")
            if not index.removeprefix("-").isdecimal():
                return None
        inner = {sub.uuid.rpartition("/")[2]: sub for sub in field.sub_fields}
        return _field_at(inner, rest) if rest else field
    return None


def _is_label(field: Any) -> bool:
    return any(str(kind).endswith("/Label") for kind in field.data_types or ())
