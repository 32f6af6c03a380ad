"""What lm-eval sent to the model for each record, and what came back."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...base.digests import text_hash
from ...base.json_text import Json
from ...errors import InputError
from ..json_yaml import Part
from ..logs import Exchange
from .results import is_chat
from .samples import SamplesFile

_LENGTHS = ("max_gen_toks", "max_new_tokens", "max_tokens", "max_completion_tokens")


def generation_of(kwargs: Json) -> tuple[Json, Json]:
    """lm-eval's `generation_kwargs` in a card's words, and those that a card has no word for."""
    rest = {key: value for key, value in kwargs.items() if value is not None}
    lengths = [rest.pop(key) for key in _LENGTHS if key in rest]
    until = rest.pop("until", [])
    samples = rest.pop("do_sample") if isinstance(rest.get("do_sample"), bool) else None
    temperature = float(rest.pop("temperature", 1 if samples else 0))
    known = {
        "maxTokens": int(lengths[0]) if lengths else 256,
        "temperature": 0 if samples is False else temperature,
        "stop": [stop for stop in (until if isinstance(until, list) else [until]) if stop],
    }
    return known | ({"topP": rest.pop("top_p")} if "top_p" in rest else {}), rest


def read_exchanges(file: SamplesFile) -> Iterator[Exchange]:
    top, seen, number = file.results, set(), 0
    config = top["configs"][file.task].plain()
    with file.explained(lambda: number):
        for number, row in file.rows():
            # A record has a line for each chain of filters.
            if (key := str(row["doc_id"])) not in seen:
                seen.add(key)
                yield _exchange(row, config, top, f"{file.path}:{number}")


def _exchange(row: Json, config: Json, top: Part, place: str) -> Exchange:
    requests: Any = row.get("arguments") or [[None, None]]
    if isinstance(requests, dict):
        requests = [[request["arg_0"], request.get("arg_1")] for request in requests.values()]
    sent, key = requests[0][0], str(row["doc_id"])
    if not isinstance(sent, str) or any(request[0] != sent for request in requests):
        return Exchange(key)
    if row.get("prompt_hash") not in (None, text_hash(sent)):
        raise InputError(f'{place}: the prompt was changed after the run: see its "prompt_hash".')
    found = Exchange(key, sent, chat=is_chat(top))
    if found.chat:
        # The log has the text only within the model's chat template, so its parts are looked up.
        doc, system = row["doc"], config.get("description") or None
        is_plain = not any(map(config.get, ("num_fewshot", "gen_prefix")))
        prompt = doc.get(config.get("doc_to_text")) if is_plain else None
        if top["system_instruction"] or not isinstance(prompt, str):
            return Exchange(key)
        found = found._replace(prompt=prompt, system=doc.get(system, system))
    kind, responses = config.get("output_type"), row["resps"]
    is_unfiltered = not config.get("filter_list")
    if kind == "multiple_choice":
        likelihoods = [float(response[0][0]) for response in responses]
        is_intact = likelihoods == [float(response[0]) for response in row["filtered_resps"]]
        found = found._replace(choices=[own[1] for own in requests], likelihoods=likelihoods)
    elif kind == "generate_until" and len(responses[0]) == 1:
        is_intact = row["filtered_resps"] == responses[0]
        generation, other = generation_of(requests[0][1])
        found = found._replace(response=responses[0][0], generation=generation, other=other)
    else:
        return Exchange(key)
    return found._replace(is_rewritten=is_unfiltered and not is_intact)
