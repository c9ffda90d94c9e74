"""Turns a call that hands over text as it comes into an iterator."""

import atexit
import queue
import threading
import weakref
from collections.abc import Callable, Generator, Iterator

from .._core._language import Generation

_open: "weakref.WeakSet[Generator[str, None, None]]" = weakref.WeakSet()


def _pieces(
    generate: Callable[..., Generation], results: list[Generation]
) -> Generator[str, None, None]:
    handed: queue.SimpleQueue[str | BaseException | None] = queue.SimpleQueue()
    wanted = threading.Semaphore(0)
    closed = threading.Event()

    def hand_over(text: str) -> None:
        if text and not closed.is_set():
            handed.put(text)
            wanted.acquire()

    def work() -> None:
        try:
            results.append(generate(on_text=hand_over, interrupted=closed.is_set))
            handed.put(None)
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
    if item is not None:
        raise item


@atexit.register
def _close_all() -> None:
    """Later, their threads could no longer run, and so never end."""
    for pieces in list(_open):
        if not pieces.gi_running:  # type: ignore[attr-defined]
            pieces.close()


class Stream:
    """The pieces of a text, each computed when it is asked for. Leaving its loop ends the text."""

    def __init__(self, generate: Callable[..., Generation]) -> None:
        self._results: list[Generation] = []
        self._pieces = _pieces(generate, self._results)
        _open.add(self._pieces)

    def __iter__(self) -> Iterator[str]:
        yield from self._pieces

    def __next__(self) -> str:
        return next(self._pieces)

    @property
    def result(self) -> Generation | None:
        """The whole generation, once the text has ended."""
        return self._results[0] if self._results else None

    def close(self) -> None:
        """Ends the text here."""
        self._pieces.close()
