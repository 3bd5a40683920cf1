"""An object in a process of its own, which may hang or crash without harm to its caller."""

import multiprocessing
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from unseen.errors import UnseenError


class CrashError(Exception):
    """The process died. The next call starts another."""


class Guard:
    def __init__(self, build: Callable[..., Any], *arguments: object) -> None:
        self._build, self._arguments = build, arguments
        self._process: Any = None

    def call(self, method: str, *arguments: object) -> Any:
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._pipe, theirs = context.Pipe()
            self._process = context.Process(target=_serve, args=(theirs, self._build, self._arguments), daemon=True)
            self._process.start()
            theirs.close()
        try:
            self._pipe.send((method, arguments))
            reply = self._pipe.recv()
        except (EOFError, ConnectionError):
            self.close()
            raise CrashError from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def close(self) -> None:
        if self._process is not None:
            self._pipe.close()
            self._process.join()
            self._process = None


def _serve(pipe: Connection, build: Callable[..., Any], arguments: tuple[object, ...]) -> None:
    """It ends when the pipe closes, and so with its caller, however that ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    served = None
    try:
        while True:
            method, values = pipe.recv()
            try:
                served = served or build(*arguments)
                reply = getattr(served, method)(*values)
            except (UnseenError, OSError) as error:
                reply = error
            pipe.send(reply)
    except (EOFError, ConnectionError):
        return
