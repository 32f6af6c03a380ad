"""A client for OpenAI-compatible endpoints. It asks for JSON, retries, and limits tokens and time."""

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
from .chat import Completion, Dialect
from .messages import plural

if TYPE_CHECKING:
    from pydantic import BaseModel

KEY = "CT_MODEL_KEY"
_Reply = TypeVar("_Reply", bound="BaseModel")


@dataclass(frozen=True)
class Model:
    """The caps on tokens and seconds are for one whole job, and `attempts` is for each question.

    The key, if the endpoint needs one, is read from CT_MODEL_KEY. For a judge, `name` may be "",
    since the evaluator names its model.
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
        model = self.model
        caps = {"tokens": model.max_tokens, "seconds": model.timeout, "attempts": model.attempts}
        used = {"calls": self.calls, "tokens": self.tokens, "seconds": round(self.seconds, 1)}
        return {"model": model.name, **used, "failures": list(self.failures), "caps": caps}


class CapReached(CroissantTasksError):
    """A job has used the tokens or time that it was allowed."""


class Session:
    """One job's questions to a model."""

    def __init__(self, model: Model, temperature: float | None = None) -> None:
        try:
            import openai
        except ModuleNotFoundError:
            raise missing_extra("A model", "agents") from None
        if not re.match(r"https?://[^/@\s]+(/|$)", model.url):
            raise CroissantTasksError(
                "A model's URL must start with http:// or https://, and hold no password. A "
                f"key goes in {KEY}."
            )
        self.usage, self._key = Usage(model), os.environ.get(KEY, "")
        self._sampling: dict[str, Any] = {} if temperature is None else {"temperature": temperature}
        self._dialect = Dialect()
        # The client would send these variables, which are meant for another host.
        hidden = {key: os.environ.pop(key) for key in list(os.environ) if key.startswith("OPENAI_")}
        try:
            self._client = openai.OpenAI(
                base_url=model.url, api_key=self._key or "none", max_retries=0
            )
        finally:
            os.environ.update(hidden)

    def ask(self, prompt: str, reply: type[_Reply]) -> _Reply:
        """Asks until the answer fits the schema `reply`, or the attempts are used up."""
        import openai
        import pydantic

        model, usage, correction = self.usage.model, self.usage, ""
        for attempt in range(1, model.attempts + 1):
            started, pause = time.monotonic(), 0.0
            try:
                done, cut = self._complete(prompt + correction, reply)
                if not cut:
                    return reply.model_validate_json(self._without_key(done.answer))
                failure = f"the reply was {cut}"
                correction = "\n\nYour last reply was too long. Give fewer entries."
            except pydantic.ValidationError as error:
                failure, cause = "the reply was not the JSON that was asked for", error.errors()[0]
                correction = f"\n\nYour last reply did not fit the schema: {cause['msg']}."
            except (openai.APITimeoutError, TimeoutError):
                failure = "it did not answer in time"
            except openai.APIConnectionError as error:
                why = self._without_key(str(error.__cause__ or error))[:200].rstrip(".")
                failure, pause = f"it cannot be reached ({why})", 2.0**attempt
            except openai.APIStatusError as error:
                status = error.status_code
                failure = f"it answered {status}: {self._without_key(error.message)[:300]}"
                if status < 500 and status not in (408, 429):
                    message = f"The model at {model.url} refused: {failure}"
                    raise CroissantTasksError(message) from None
                wait = error.response.headers.get("retry-after", "")
                pause = float(wait) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", wait) else 2.0**attempt
            except (ValueError, LookupError, TypeError, AttributeError):
                failure = "its answer is not a chat completion"
            finally:
                usage.seconds += time.monotonic() - started
            usage.failures.append(failure)
            if attempt < model.attempts:
                if pause and usage.seconds + pause >= model.timeout:
                    raise CapReached(
                        f"The model at {model.url} failed: {failure}. The cap of "
                        f"{model.timeout:g} s leaves no time to try again. Raise --timeout."
                    )
                usage.seconds += pause
                time.sleep(pause)
        raise CroissantTasksError(
            f"The model at {model.url} failed {plural(model.attempts, 'time')}; the last time, "
            f"{usage.failures[-1]}."
        )

    def _complete(self, text: str, reply: type[BaseModel]) -> tuple[Completion, str]:
        """The reply, and what cut it off, if anything. Raises if asking again would not help."""
        model, usage = self.usage.model, self.usage
        # A safe estimate of the prompt's tokens: few are shorter than three characters.
        asked = len(text) // 3
        room, seconds = model.max_tokens - usage.tokens - asked, model.timeout - usage.seconds
        if room < min(model.reply_tokens, 200):
            raise CapReached(
                f"The cap of {plural(model.max_tokens, 'token')} is reached. Raise --max-tokens."
            )
        if seconds <= 0:
            raise CapReached(f"The cap of {model.timeout:g} s is reached. Raise --timeout.")
        usage.calls += 1
        # A call that hangs must leave time to try again.
        timeout = min(seconds, model.timeout / model.attempts)
        limit = min(model.reply_tokens, room)
        sent = _call_within(timeout, partial(self._send, text, reply, limit, timeout))
        done = Completion.read(sent, asked)
        usage.tokens += done.tokens
        if done.refusal:
            words = self._without_key(done.refusal)[:300].rstrip(".")
            raise self._final(f"it declined to answer: {words}")
        if done.missed_part_of(text):
            raise self._final(
                f"it read only {plural(done.seen or 0, 'token')} of the prompt. Give the server a "
                "longer context"
            )
        if not done.is_cut:
            return done, ""
        option = "--reply-tokens" if limit == model.reply_tokens else "--max-tokens"
        cut = f"cut off at {plural(limit, 'token')}. Raise {option}"
        if done.written and done.written < 0.9 * limit:
            cut = (
                f"cut off by the server at {plural(done.written, 'token')}, though {option} allows "
                f"{limit:,}. Give the server a longer context"
            )
        if done.has_reasoning and not done.answer:
            raise self._final(f"the reply was spent on reasoning, and {cut}", CapReached)
        return done, cut

    def _final(self, failure: str, kind: type[Exception] = CroissantTasksError) -> Exception:
        self.usage.failures.append(failure)
        return kind(f"The model at {self.usage.model.url} failed: {failure}.")

    def _send(self, text: str, reply: type[BaseModel], limit: int, timeout: float) -> Any:
        """A request that is refused for its form is sent again in another, and uses no attempt."""
        import openai

        while True:
            try:
                return self._client.chat.completions.create(
                    model=self.usage.model.name,
                    messages=[{"role": "user", "content": text}],
                    timeout=timeout,
                    **self._dialect.options(reply, limit),
                    **self._sampling,
                )
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                if not self._dialect.adapt(error.message):
                    raise

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) > 7 else text


def _call_within(seconds: float, call: Callable[[], Any]) -> Any:
    """Enforces a deadline. The client's own timeout restarts with every byte that arrives."""
    reply: Future[Any] = Future()

    def wait() -> None:
        try:
            reply.set_result(call())
        except Exception as error:
            reply.set_exception(error)

    Thread(target=wait, daemon=True).start()
    return reply.result(seconds)
