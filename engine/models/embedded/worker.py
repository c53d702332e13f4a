"""The thread that holds the loaded model and generates."""

from __future__ import annotations

import atexit
import threading
from concurrent.futures import InvalidStateError
from contextlib import suppress
from pathlib import Path

from engine.api import InfrastructureError
from engine.models.base import ModelUnusable
from engine.models.embedded.batching import Batch, Job
from engine.models.embedded.decoder import Decoder

_CLOSED = "the embedded model was closed"


class Worker:
    def __init__(
        self, folder: Path, *, end_tokens: frozenset[int], temperature: float, threads: int, batch_tokens: int
    ) -> None:
        self._decoder = Decoder(folder, threads)
        self._batch = Batch(self._decoder, end_tokens, temperature, batch_tokens)
        self._waiting: list[Job] = []
        self._changed = threading.Condition()
        self._stopped = False
        self._thread = threading.Thread(target=self._serve, name="embedded-model", daemon=True)
        self._thread.start()
        atexit.register(self.stop)  # Exiting in the middle of a pass would crash.

    def submit(self, job: Job) -> None:
        with self._changed:
            if self._stopped:
                raise ModelUnusable(_CLOSED)
            self._waiting.append(job)
            self._changed.notify()

    def stop(self) -> None:
        """Fail the jobs that are left."""
        with self._changed:
            self._stopped = True
            self._changed.notify()
        self._decoder.abort()
        self._thread.join()
        atexit.unregister(self.stop)

    def _serve(self) -> None:
        while self._wait():
            joining = self._take()
            try:
                if joining:
                    self._batch.add(joining)
                if self._batch.jobs:
                    self._batch.step()
            except Exception as error:  # out of memory, say; later jobs may still fit
                reason = str(error) or type(error).__name__
                self._fail([joining] if joining else [], InfrastructureError(f"the embedded model failed: {reason}"))
        self._fail(self._waiting, ModelUnusable(_CLOSED))

    def _wait(self) -> bool:
        """Until there is work, or the worker has stopped."""
        with self._changed:
            self._changed.wait_for(lambda: self._stopped or self._waiting or self._batch.jobs)
            return not self._stopped

    def _take(self) -> Job | None:
        """The oldest job, so that none starves."""
        with self._changed:
            self._waiting = [job for job in self._waiting if not job.result.done()]
            return self._waiting.pop(0) if self._waiting and self._batch.has_room_for(self._waiting[0]) else None

    def _fail(self, others: list[Job], error: Exception) -> None:
        """Jobs that were answered or cancelled stay as they are."""
        for job in (*self._batch.jobs, *others):
            with suppress(InvalidStateError):
                job.result.set_exception(ModelUnusable(_CLOSED) if self._stopped else error)
        self._batch.clear()
