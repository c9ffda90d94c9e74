import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from .._core import Tensor
from .._core._language import Conversation, Generation, LoadedModel
from ._stream import Stream

Messages = Sequence[Mapping[str, Any]]


def _as_json(messages: Messages) -> str | None:
    if isinstance(messages, str | Mapping):
        raise TypeError(
            "messages are a list of dicts, each with a role; a system prompt is system="
        )
    return json.dumps([dict(message) for message in messages]) if messages else None


class Chat:
    """A conversation with a cache of its own, so that a turn costs only what is new."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation

    def reply(
        self,
        message: str | Messages,
        *,
        max_tokens: int | None = None,
        audio: Sequence[Tensor] = (),
        on_text: Callable[[str], None] | None = None,
        interrupted: Callable[[], bool] | None = None,
    ) -> Generation:
        """Adds the user's message, or a list of any roles, and the model's answer.

        `audio` has recordings from `AudioEncoder.embed`. Sampling is set as the chat starts.
        """
        messages = [{"role": "user", "content": message}] if isinstance(message, str) else message
        return self._conversation.reply(
            _as_json(messages),
            max_tokens=max_tokens,
            audio=audio,
            on_text=on_text,
            interrupted=interrupted,
        )

    def stream(self, message: str | Messages, **options: Any) -> Stream:
        """The same, in pieces. An answer that is ended early stays in the chat as far as it got."""
        return Stream(partial(self.reply, message, **options))

    @property
    def messages(self) -> list[dict[str, Any]]:
        """A copy of the chat, without `system` and the turns that a full context dropped."""
        history = self._conversation.history()
        return [{name: json.loads(text) for name, text in fields.items()} for fields in history]


class Model(LoadedModel):
    """A language model, from a GGUF file or a Hugging Face folder or name. Threads may share it."""

    def stream(self, prompt: str | Sequence[int], **options: Any) -> Stream:
        """`generate`, in pieces of whole characters."""
        return Stream(partial(self.generate, prompt, **options))

    def chat(
        self,
        messages: Messages = (),
        *,
        system: str | None = None,
        variables: Mapping[str, Any] | None = None,
        **sampling: Any,
    ) -> Chat:
        """Starts a chat, or goes on from `messages`.

        `variables` are the template's, such as `tools`. The rest is as for `generate`, except that
        a chat samples unless the model's files or `temperature=0` say otherwise.
        """
        values = {name: json.dumps(value) for name, value in (variables or {}).items()}
        return Chat(Conversation(self, _as_json(messages), values, system=system, **sampling))
