"""Keeps what scoring needs of each sample, and checks that the samples belong to the header."""

from __future__ import annotations

import hashlib
import math
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...base.json_text import Json
from ...base.messages import plural, quote
from ...errors import InputError
from ...scoring.harnesses.inspect_ai.choices import label
from ...scoring.harnesses.inspect_ai.judgements import shortened
from ...scoring.harnesses.samples import Sample, decode, encode
from ..json_yaml import Part
from . import log_file
from .scores import Scorers

_CUT_OFF = ("max_tokens", "model_length", "length")
_SHUFFLED = "Choices were shuffled before generating a response"
_NOT_MATCHED = "Scoring pattern not matched in output: "


def read_samples(top: Part, scores: Scorers) -> Iterator[Sample]:
    """Joins each sample's epochs. They lie far apart in a log, so they wait in a temporary file."""
    epochs = _epochs(top, scores)
    if (top["eval"]["config"]["epochs"].number or 1) == 1:
        yield from (_joined([sample]) for _, sample in epochs)
        return
    places: dict[str, dict[int, tuple[int, int]]] = defaultdict(dict)
    with tempfile.TemporaryFile() as waiting:
        for epoch, sample in epochs:
            places[sample.id][epoch] = waiting.tell(), waiting.write(encode(list(sample)))
        for own in places.values():
            parts = []
            for _, (start, size) in sorted(own.items()):
                waiting.seek(start)
                parts.append(Sample(*decode(waiting.read(size))))
            if any(part.truth["target"] != parts[0].truth["target"] for part in parts):
                raise InputError(
                    f"{top.path}: the sample {quote(parts[0].id)} has another target in each epoch."
                )
            yield _joined(parts)


def _joined(epochs: list[Sample]) -> Sample:
    return epochs[0]._replace(output=[e.output for e in epochs], logged=[e.logged for e in epochs])


def _epochs(top: Part, scores: Scorers) -> Iterator[tuple[int, Sample]]:
    run, results = top["eval"], top["results"]
    listed = {str(part.data) for part in run["dataset"]["sample_ids"]}
    last, seen = run["config"]["epochs"].number or 1, set()
    for number, data in enumerate(log_file.samples(top.path), 1):
        try:
            epoch, sample = int(data["epoch"]), Epoch(data, scores).sample()
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
            cause = f"has no {quote(error.args[0])}" if type(error) is KeyError else "is malformed"
            raise InputError(f"{top.path}: sample number {number} {cause}.") from None
        if (sample.id, epoch) in seen:
            raise InputError(f"{top.path}: the sample {quote(sample.id)} is there twice.")
        if (listed and sample.id not in listed) or not 1 <= epoch <= last:
            raise InputError(
                f"{top.path}: epoch {epoch} of the sample {quote(sample.id)} does not belong to "
                "the run that the log describes."
            )
        seen.add((sample.id, epoch))
        yield epoch, sample
    if not seen:
        raise InputError(f"{top.path}: the log has no samples. Was it run with --no-log-samples?")
    most = results["total_samples"].number
    ended_early = results["early_stopping"] or results["logged_samples"]
    least = results["completed_samples"].number or 0 if ended_early else most
    if most and least is not None and not least <= len(seen) <= most:
        raise InputError(
            f"{top.path}: the results are of {plural(int(most), 'sample')}, but the log has "
            f"{len(seen):,}. A score is replayed only from all of its samples, so use the log as "
            "Inspect wrote it."
        )


@dataclass
class Epoch:
    """One try at one sample, as Inspect wrote it."""

    data: Json
    scores: Scorers

    def __post_init__(self) -> None:
        # Early logs have one score with no name, and keep their events under "transcript".
        early = self.data.get("transcript") or {}
        events = self.data.get("events") or early.get("events") or []
        self.events = [event for event in events if event["event"] in ("model", "score")]
        self.attachments = self.data.get("attachments") or early.get("content") or {}
        only = {next(iter(self.scores.scorers)): self.data["score"]} if "score" in self.data else {}
        self.given = self.data.get("scores") or only

    def sample(self) -> Sample:
        data, target = self.data, self.data["target"]
        truth = {
            "target": [target] if isinstance(target, str) else list(map(_string, target)),
            "question": _hash([self._conversation(data["input"]), data.get("choices")]),
        }
        if data.get("choices"):
            truth["choices"] = list(map(_string, data["choices"]))
        output, logged = self.response()
        logged["scores"] = {
            name: self._judgement(name, score, output)
            for name in self.scores.scorers
            if (score := self.given.get(name))
        }
        messages = data.get("messages") or []
        asked = next((n for n, m in enumerate(messages) if m.get("source") == "generate"), None)
        return Sample(
            str(data["id"]),
            truth,
            output,
            logged,
            self._field(self.scores.subtask_field),
            self._field(self.scores.cluster_field),
            _hash(self._conversation(messages[:asked])) if messages else None,
        )

    def _field(self, name: str | None) -> str | None:
        metadata = self.data.get("metadata") or {}
        return str(metadata[name]) if name in metadata else None

    def response(self) -> tuple[Json, Json]:
        """The response, and whether its copies in the log agree."""
        written = self.data.get("output") or {}
        copies = self._copies(written)
        sent = [
            self._copies(event["output"])
            for event in self.events
            if event["event"] == "model" and event.get("output")
        ]
        limited, first = self.data.get("limit"), (written.get("choices") or [{}])[0]
        output: Json = {"response": copies[0]}
        if limited or first.get("stop_reason") in _CUT_OFF:
            output["cut off"] = True
        if self.data.get("error"):
            output["failed"] = True
        own_id = first.get("message", {}).get("id")
        repeats = [m for m in self.data.get("messages") or () if own_id and m.get("id") == own_id]
        agree = copies in sent or not sent or bool(limited or self.data.get("error"))
        if shuffled := next(filter(_is_shuffled, self.given.values()), None):
            # Inspect rewrites such a response, and only the transcript has the model's own.
            agree = agree or copies[0] == f"ANSWER: {shuffled.get('answer')}"
            order = _order(shuffled["explanation"], self.data["choices"])
            output |= {"response": sent[0][0], "order": order} if order and sent else {}
        if agree and all(self.text(message) == copies[1] for message in repeats):
            return output, {}
        return output, {"rewritten": True}

    def _copies(self, output: Json) -> tuple[str, str]:
        """An output has the text that is scored, and the message that it was taken from."""
        text = self.text(output["choices"][0]["message"]) if output.get("choices") else ""
        return self.resolved(output.get("completion") or text), text

    def text(self, message: Json) -> str:
        if isinstance(content := message["content"], str):
            return self.resolved(content)
        return "\n".join(self.resolved(part["text"]) for part in content if part["type"] == "text")

    def resolved(self, text: str) -> str:
        if text.startswith(("attachment://", "tc://")):
            return _string(self.attachments.get(text.partition("//")[2], text))
        return text

    def _conversation(self, messages: str | list[Json]) -> Any:
        """Without the messages' ids, which are random."""
        if isinstance(messages, str):
            return messages
        return [[message["role"], message["content"]] for message in messages]

    def _judgement(self, name: str, score: Json, output: Json) -> Json:
        kept = {"value": _finite(score.get("value"))}
        if edits := score.get("history"):
            kept["edited by"] = str((edits[-1].get("provenance") or {}).get("author") or "")
        made = [
            e["score"] for e in self.events if e["event"] == "score" and e.get("scorer") == name
        ]
        if made and kept["value"] not in [_finite(each.get("value")) for each in made]:
            kept["transcript"] = _finite(made[-1].get("value"))
        if self.scores.scorers[name]:
            kept["answer"] = shortened(_string(score.get("answer") or ""))
            # Most of Inspect's scorers give the text that they scored as their explanation.
            if (explanation := score.get("explanation")) is not None:
                scored = explanation.removeprefix(_NOT_MATCHED)
                kept["scored"] = scored == output["response"] or _is_shuffled(score) or scored
        return kept


def _is_shuffled(score: Json | None) -> bool:
    return bool(score and (score.get("explanation") or "").startswith(_SHUFFLED))


def _order(explanation: str, choices: list[str]) -> list[int] | None:
    """The original position of each choice that was shown. None if the text leaves it open."""
    shown, order = explanation.partition("\n\n")[2], []
    for position in range(len(choices)):
        lines = [f"{label(position)}) {choice}\n" for choice in choices]
        fitting = [n for n, line in enumerate(lines) if shown.startswith(line)]
        if len(fitting) != 1:
            return None
        order += fitting
        shown = shown.removeprefix(lines[fitting[0]])
    return order


def _finite(value: Any) -> Any:
    """Inspect marks an unscored sample with NaN."""
    if isinstance(value, dict):
        return {key: None if _is_nan(inner) else inner for key, inner in value.items()}
    return str(value) if isinstance(value, list) else None if _is_nan(value) else value


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and not math.isfinite(value)


def _string(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(value)
    return value


def _hash(value: Any) -> str:
    return hashlib.blake2b(encode(value), digest_size=8).hexdigest()
