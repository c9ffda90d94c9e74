"""Turns a call that hands over text as it comes into an iterator."""

import atexit
import queue
import threading
import weakref
from collections.abc import Callable, Generator
from typing import Self

from .._core._language import Generation

_open: "weakref.WeakSet[Generator[str, None, Generation]]" = weakref.WeakSet()


def _pieces(generate: Callable[..., Generation]) -> Generator[str, None, Generation]:
    handed: queue.SimpleQueue[str | Generation | BaseException] = queue.SimpleQueue()
    wanted = threading.Semaphore(0)
    closed = threading.Event()

    def hand_over(text: str) -> None:
        if text and not closed.is_set():
            handed.put(text)
            wanted.acquire()

    def work() -> None:
        try:
            handed.put(generate(on_text=hand_over, interrupted=closed.is_set))
        except BaseException as error:
            handed.put(error)

    worker = threading.Thread(target=work, name="ferrule-stream", daemon=True)
    worker.start()
    try:
        while isinstance(item := handed.get(), str):
            yield item
            wanted.release()
    finally:
        closed.set()
        wanted.release()
        if worker is not threading.current_thread():
            worker.join()
    if isinstance(item, BaseException):
        raise item
    return item


@atexit.register
def _close_all() -> None:
    """Later, their threads could no longer run, and so never end."""
    for pieces in list(_open):
        if not pieces.gi_running:  # type: ignore[attr-defined]
            pieces.close()


class Stream:
    """The pieces of a text, each computed when it is asked for. Dropping it ends the text."""

    def __init__(self, generate: Callable[..., Generation]) -> None:
        self._pieces = _pieces(generate)
        _open.add(self._pieces)
        #: The whole generation, once the last piece has been taken.
        self.result: Generation | None = None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        try:
            return next(self._pieces)
        except StopIteration as end:
            self.result = self.result or end.value
            raise

    def close(self) -> None:
        """Ends the text here."""
        self._pieces.close()
