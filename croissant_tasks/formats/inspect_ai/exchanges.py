"""What Inspect sent to the model for each sample, and what came back."""

from __future__ import annotations

from collections.abc import Iterator

from ...base.json_text import Json
from ...errors import InputError
from ...pipelines.harness_task import PLAIN_TEMPLATE
from ...results.model import System
from ..json_yaml import Part
from ..logs import Exchange
from ..settings import MACHINE, matches, unknown, variant
from . import log_file
from .results import GENERATION
from .samples import Epoch
from .scores import Scorers

_NAMES = {"max_tokens": "maxTokens", "temperature": "temperature"}
_NAMES |= {"top_p": "topP", "stop_seqs": "stop"}


def bare_model(top: Part) -> System:
    """The model as lm-eval would name it, less the arguments that an exchange accounts for."""
    run = top["eval"]
    args = unknown(run["model_args"], f"{MACHINE}|do_sample")
    if args.get("chat_template") == PLAIN_TEMPLATE:
        del args["chat_template"]
        if args.get("tokenizer_call_args") == {"add_special_tokens": True}:
            del args["tokenizer_call_args"]
    return System(run["model"].text.removeprefix("hf/") or None, variant(args) or None)


def batch_size(top: Part) -> str | None:
    """The Hugging Face provider batches as many prompts as it may have connections."""
    if not top["eval"]["model"].text.startswith("hf/"):
        return None
    configs = top["plan"]["config"], top["eval"]["model_generate_config"]
    return next((own["max_connections"].text for own in configs if own["max_connections"]), "32")


def read_exchanges(top: Part) -> Iterator[Exchange]:
    run = top["eval"]
    args = run["model_args"].plain() if run["model"].text.startswith("hf/") else None
    rules = next((own["options"]["rules"].plain() for own in run["scorers"]), None)
    for number, data in enumerate(log_file.samples(top.path), 1):
        try:
            yield _exchange(data, args or {}, rules)
        except (LookupError, TypeError, AttributeError, ValueError):
            raise InputError(f"{top.path}: sample number {number} is malformed.") from None


def _exchange(data: Json, args: Json, rules: Json | None) -> Exchange:
    """`args` are those of a Hugging Face model."""
    epoch = Epoch(data, Scorers(scorers={"": {}}))
    calls = [e for e in epoch.events if e["event"] == "model" and not e.get("error")]
    roles = [message["role"] for message in data.get("messages") or ()]
    is_one_turn = roles in (["user", "assistant"], ["system", "user", "assistant"])
    if not is_one_turn or len(calls) != 1 or calls[0].get("tools") or data.get("error"):
        return Exchange(str(data["id"]))
    *system, prompt, _ = map(epoch.text, data["messages"])
    config = {key: value for key, value in calls[0]["config"].items() if value is not None}
    generation = {name: config.pop(key) for key, name in _NAMES.items() if key in config}
    if args.get("do_sample") is False:
        generation["temperature"] = 0
    other = {key: value for key, value in config.items() if not matches(GENERATION, key)}
    other |= {
        key: "the provider's" for key in ("maxTokens", "temperature") if key not in generation
    }
    used = ((data["output"].get("metadata") or {}).get("hf_model_config") or {}).get(
        "chat_template"
    )
    if args.get("use_chat_template") is False or (used and not used["sha256"]):
        other["chat template"] = 'Inspect\'s "user:" prefix'
    output, logged = epoch.response()
    grade = (data.get("scores") or {}).get("card_match")
    return Exchange(
        str(data["id"]),
        prompt,
        system[0] if system else None,
        args.get("chat_template") != PLAIN_TEMPLATE,
        generation,
        other,
        output["response"],
        is_cut_off=bool(output.get("cut off")),
        is_rewritten=bool(logged),
        graded=grade and (rules, epoch.resolved(grade["answer"] or ""), grade["value"] == "C"),
    )
