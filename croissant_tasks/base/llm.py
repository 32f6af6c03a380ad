"""A language model behind an OpenAI-compatible endpoint, asked for JSON within fixed caps."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from threading import Thread
from typing import TYPE_CHECKING, Any, TypeVar

from ..errors import CroissantTasksError, missing_extra
from .templates import render

if TYPE_CHECKING:
    from pydantic import BaseModel

KEY = "CT_MODEL_KEY"
_Reply = TypeVar("_Reply", bound="BaseModel")


@dataclass(frozen=True)
class Model:
    """The caps on tokens and seconds are for one whole job, and `attempts` is for each question.

    The key, if the endpoint needs one, is read from CT_MODEL_KEY.
    """

    name: str
    url: str
    _: KW_ONLY
    max_tokens: int = 500_000
    timeout: float = 1800
    attempts: int = 3
    reply_tokens: int = 8_000


@dataclass
class Usage:
    model: Model
    calls: int = 0
    tokens: int = 0
    seconds: float = 0.0
    failures: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        caps = {
            "tokens": self.model.max_tokens,
            "seconds": self.model.timeout,
            "attempts": self.model.attempts,
        }
        used = {"calls": self.calls, "tokens": self.tokens, "seconds": round(self.seconds, 1)}
        return {"model": self.model.name, **used, "failures": list(self.failures), "caps": caps}


class CapReached(CroissantTasksError):
    """A job has used the tokens or time that it was allowed."""


class Session:
    """One job's questions to a model."""

    def __init__(self, model: Model) -> None:
        try:
            import openai
        except ModuleNotFoundError:
            raise missing_extra("A model", "agents") from None
        if not re.match(r"https?://[^/@\s]+(/|$)", model.url):
            raise CroissantTasksError(
                "A model's address must start with http:// or https://, and hold no password. A "
                f"key goes in {KEY}."
            )
        self.usage, self._key = Usage(model), os.environ.get(KEY, "")
        # The client would send these along, and they are meant for another host.
        hidden = {key: os.environ.pop(key) for key in list(os.environ) if key.startswith("OPENAI_")}
        try:
            self._client = openai.OpenAI(
                base_url=model.url, api_key=self._key or "none", max_retries=0
            )
        finally:
            os.environ.update(hidden)

    def ask(self, prompt: str, package: str, reply: type[_Reply], /, **values: Any) -> _Reply:
        """`prompt` names a template of `package`."""
        import openai
        import pydantic

        model, usage = self.usage.model, self.usage
        text, again = render(f"{prompt}.md", package, **values).decode(errors="replace"), ""
        for attempt in range(1, model.attempts + 1):
            started, pause = time.monotonic(), 0.0
            try:
                content, is_whole = self._complete(text + again, reply)
                if is_whole:
                    return reply.model_validate_json(re.sub(r"\A\s*```\w*|```\s*\Z", "", content))
                failure, again = (
                    "the reply was cut off",
                    "\n\nYour last reply was too long. Give fewer entries.",
                )
            except pydantic.ValidationError as error:
                failure = "the reply was not the JSON that was asked for"
                again = f"\n\nYour last reply did not fit the schema: {error.errors()[0]['msg']}."
            except (openai.APIConnectionError, TimeoutError) as error:
                failure = (
                    "it did not answer in time"
                    if isinstance(error, openai.APITimeoutError | TimeoutError)
                    else "it cannot be reached"
                )
            except openai.APIStatusError as error:
                failure = (
                    f"it answered {error.status_code}: {self._without_key(error.message)[:300]}"
                )
                if error.status_code < 500 and error.status_code not in (408, 429):
                    raise CroissantTasksError(
                        f"The model at {model.url} refused: {failure}"
                    ) from None
                wanted = error.response.headers.get("retry-after", "")
                pause = (
                    float(wanted)
                    if re.fullmatch(r"\d+(\.\d+)?", wanted, re.ASCII)
                    else 2.0**attempt
                )
            except (ValueError, LookupError, TypeError, AttributeError):
                failure = "its answer is no chat completion"
            finally:
                usage.seconds += time.monotonic() - started
            usage.failures.append(failure)
            if attempt < model.attempts and usage.seconds + pause < model.timeout:
                time.sleep(pause)
            usage.seconds += pause if attempt < model.attempts else 0
        raise CroissantTasksError(
            f"The model at {model.url} failed {model.attempts} times; the last time, {usage.failures[-1]}."
        )

    def _complete(self, text: str, reply: type[BaseModel]) -> tuple[str, bool]:
        model, usage = self.usage.model, self.usage
        # Few tokens are shorter than three characters.
        asked = len(text) // 3
        room, seconds = model.max_tokens - usage.tokens - asked, model.timeout - usage.seconds
        if room < min(model.reply_tokens, 200):
            raise CapReached(
                f"The cap of {model.max_tokens:,} tokens is reached. Raise --max-tokens."
            )
        if seconds <= 0:
            raise CapReached(f"The cap of {model.timeout:g} s is reached. Raise --timeout.")
        usage.calls += 1
        # One silent call must leave time to try again.
        patience = min(seconds, model.timeout / model.attempts)
        call = partial(
            self._client.chat.completions.create,
            model=model.name,
            messages=[{"role": "user", "content": text}],
            response_format={
                "type": "json_schema",
                "json_schema": {"name": reply.__name__, "schema": reply.model_json_schema()},
            },
            max_completion_tokens=min(model.reply_tokens, room),
            timeout=patience,
        )
        done = _within(patience, call)
        content = done.choices[0].message.content or ""
        usage.tokens += done.usage.total_tokens if done.usage else asked + len(content) // 3
        return self._without_key(content), done.choices[0].finish_reason != "length"

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) > 7 else text


def _within(seconds: float, call: Callable[[], Any]) -> Any:
    """The client's own timeout starts anew with every byte that arrives."""
    reply: Future[Any] = Future()

    def wait() -> None:
        try:
            reply.set_result(call())
        except Exception as error:
            reply.set_exception(error)

    Thread(target=wait, daemon=True).start()
    return reply.result(seconds)
