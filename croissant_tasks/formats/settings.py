"""The rule that all readers follow: a setting keeps scores apart unless it is known to be harmless.

A setting of the evaluation goes into the protocol, and so gives another board. A setting of the
model goes into the system's version, and so gives another row on the same board.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from ..base.digests import text_hash
from ..base.json_text import Json, one_line
from .json_yaml import Part

# A bare "_token" is not enough, since a model's "eos_token" does bear on its scores.
_CREDENTIAL = (
    r"(\w+_)?((api|access|auth|private|subscription)_?key|secret|password|headers?|credentials)(_\w+)?"
    r"|((\w+_)?(o?auth|hf|hub|access|api|session|bearer|refresh|ad)_)?token|authorization"
)
# Arguments of a model that say where it runs, how fast, or with whose credentials.
MACHINE = (
    r"(\w+_)?(device|gpus?|batch_sizes?|parallel_size|timeout|retries|url|dir|port)(_\w+)?"
    rf"|{_CREDENTIAL}"
    r"|trust_remote_code|parallelize|use_accelerate|offload_folder|\w*(max|cpu)_mem\w+|swap_space"
    r"|enforce_eager|num_concurrent|max_connections|max_num_seqs|verify_certificate|ca_cert_path"
)
# Keys and headings that describe a model or a result, and set nothing.
DESCRIPTIVE = (
    r"(\w+_)?(url|link|links|license|licence|date|timestamp|description|citation|paper|source)"
    r"|org|organi[sz]ation|developer|creator|company|vendor|authors?|team|institution|affiliation"
    r"|(model_)?(family|type|availability)|architecture|(open|closed)(_source|_weights?)?|rank"
    r"|notes?|remarks?|comments?"
)
_NO_REVISION = frozenset(
    "none null nan na n/a - unknown no_revision no_revision_available external".split()
)
_SETUP = re.compile(
    r"(?i)\b(tools?|shots?|cot|chain.of.thought|thinking|reasoning|(pass|maj|avg|cons)@\d+"
    r"|best.of|self.consistency|majority|ensemble|temperature|greedy|prompt\w*|judge\w*|grader"
    r"|scaffold\w*|subset|samples|quanti[sz]\w+|(b?fp?|int)(4|8|16|32)|\d+.?bit)\b"
)
_LONGEST = 100


def unknown(part: Part, harmless: str) -> Json:
    """An object's entries, except empty ones and those whose key matches `harmless`."""
    return {key: brief(v.plain()) for key, v in part.items() if v and not matches(harmless, key)}


@lru_cache(maxsize=8192)
def matches(pattern: str, key: str) -> bool:
    """Letter case is ignored, and any separator counts as an underscore."""
    return bool(re.fullmatch(pattern, re.sub(r"[\W_]+", "_", key.casefold()).strip("_")))


def brief(value: Any) -> Any:
    """A long value, such as a prompt, is replaced by its hash."""
    return value if len(one_line(value)) <= _LONGEST else digest(value)


def digest(value: Any) -> str:
    return text_hash(json.dumps(value, sort_keys=True))[:12]


def variant(settings: Mapping[str, Any]) -> str:
    """A model's settings as a part of its version."""
    pairs = sorted((key, _without_credentials(value)) for key, value in settings.items())
    text = " ".join(f"{k}={v if isinstance(v, str) else one_line(v)}" for k, v in pairs)
    return text if len(text) <= _LONGEST and text.isprintable() else f"settings {digest(pairs)}"


def _without_credentials(value: Any) -> Any:
    if isinstance(value, dict):
        return {k: _without_credentials(v) for k, v in value.items() if not matches(_CREDENTIAL, k)}
    return list(map(_without_credentials, value)) if isinstance(value, list) else value


def revision(text: str) -> str | None:
    """None for the words that tools write where they have no revision or version."""
    return None if text.casefold() in _NO_REVISION else text or None


def describes_setup(note: str) -> bool:
    """Whether free text speaks of how a score was made, and so belongs in the protocol."""
    return bool(_SETUP.search(note))
