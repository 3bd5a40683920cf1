"""The user's script, and the processes that we start. Python's `spawn` runs that script again in each of them."""

import contextlib
import inspect
import pickle
import sys
import types
from collections.abc import Iterator

from unseen.errors import UnseenError

_MAIN = "__main__"


@contextlib.contextmanager
def without_script() -> Iterator[None]:
    """A process that starts in here does not run the script, so it knows nothing that the script defines."""
    script, sys.modules[_MAIN] = sys.modules[_MAIN], types.ModuleType(_MAIN)
    try:
        yield
    finally:
        sys.modules[_MAIN] = script


def starting_for(work: object) -> contextlib.AbstractContextManager[None]:
    """Around the start of a process that will be sent `work`. It runs the script only if that has a guard."""
    with contextlib.suppress(OSError, TypeError):  # A notebook and standard input have no source.
        if _MAIN in inspect.getsource(sys.modules[_MAIN]):
            return contextlib.nullcontext()
    if _MAIN.encode() in pickle.dumps(work):
        raise UnseenError(
            "worker processes need a class or a function that your script or notebook defines. Move it to a module, "
            'or put the work of the script under `if __name__ == "__main__":`.'
        )
    return without_script()
