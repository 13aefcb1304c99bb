"""Runs a group's collectives on one thread, in the order of their calls.

Python raises a signal's exception only on the main thread, so none can leave a job half done.
"""

import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import TypeVar

import torch
from torch.futures import Future

from .._errors import PeerError

Job = Callable[[], object]
_T = TypeVar("_T")


def out_of_step(cause: BaseException) -> PeerError:
    return PeerError(
        "an earlier collective on this group did not finish, so the ranks are out of step; create "
        f"a new process group. The cause was {type(cause).__name__}: {cause}"
    )


class Sequencer:
    def __init__(self, close: Callable[[], None]) -> None:
        """`close` runs after a job has failed and at the end, so that no peer waits in vain."""
        self._close = close
        self._queue: SimpleQueue[tuple[Job, Future[None]] | None] = SimpleQueue()
        self._latest: Future[None] | None = None
        self._failure: str | None = None
        self._thread = threading.Thread(target=self._serve, name="sheaf", daemon=True)
        self._thread.start()

    def is_idle(self) -> bool:
        """Whether the caller may make one native call itself, which no signal interrupts."""
        return self._failure is None and (self._latest is None or self._latest.done())

    def start(self, job: Job) -> Future[None]:
        future = self._new_future()
        self._latest = future
        self._queue.put((job, future))
        self.catch_up(future)
        return future

    def run(self, job: Job) -> None:
        """As in PyTorch's own collectives, an interrupt takes effect once the job is done."""
        future = self._new_future()
        try:
            self._latest = future
            self._queue.put((job, future))
        finally:
            self.catch_up(future)
            future.wait()

    def catch_up(self, future: Future[None]) -> None:
        """Callbacks run on the thread, and may wait for a later job, as PowerSGD's do."""
        while threading.get_ident() == self._thread.ident and not future.done():
            if not self._serve_next():
                self._queue.put(None)

    def stop(self) -> None:
        """The jobs that were started still run."""
        self._queue.put(None)
        if threading.get_ident() != self._thread.ident:
            self._thread.join()

    def _new_future(self) -> Future[None]:
        if not self._thread.is_alive():
            raise PeerError("the process group was destroyed, or was created before a fork")
        return Future()

    def _serve(self) -> None:
        while self._serve_next():
            pass
        self._close()

    def _serve_next(self) -> bool:
        entry = self._queue.get()
        if entry is None:
            return False
        job, future = entry
        error = self._attempt(job)
        if error is None:
            future.set_result(None)
        else:
            future.set_exception(error)  # type: ignore[arg-type]
        return True

    def _attempt(self, job: Job) -> Exception | None:
        if self._failure is not None:
            return PeerError(self._failure)
        try:
            with torch.no_grad():
                job()
        except Exception as error:
            self._failure = str(out_of_step(error))
            self._close()
            return error
        return None


def future_of(result: _T, ended: Future[None]) -> Future[_T]:
    """Only an exception from a callback fails a future for C++ too, which is where DDP waits."""

    def check(done: Future[None]) -> _T:
        done.wait()
        return result

    return ended.then(check)
