"""Keeps MLflow up with a running study from a thread, so that no trial waits for it or fails with it."""

from __future__ import annotations

import threading

from engine.store.mlflow.backend import Backend, without_credentials
from engine.store.mlflow.mirror import Intervals, Mirror
from engine.store.study import Study

PAUSE_SECONDS = 1.0
TRIALS_A_SECOND_OF_PAUSE = 500
RETRY_SECONDS = 15.0


class Follower:
    def __init__(self, study: Study, intervals: Intervals) -> None:
        self.study, self._intervals = study, intervals
        self._problem = ""
        self._finishing, self._abandoned = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._follow, name="mlflow", daemon=True)
        self._thread.start()

    def finish(self) -> str:
        """Write what is left. Returns why MLflow is behind, if it is."""
        self._finishing.set()
        self._thread.join()
        return self._problem

    def abandon(self) -> None:
        self._abandoned.set()
        self._finishing.set()
        self._thread.join(timeout=3)

    def _follow(self) -> None:
        mirror, seen = None, -1
        while not self._abandoned.is_set():
            last, count = self._finishing.is_set(), self.study.ledger.count
            try:
                mirror = mirror or Mirror(self.study)
                if last or count != seen:
                    mirror.sync(self._intervals, running=not last, stop=self._abandoned)
                self._problem, seen = "", count
            except Exception as error:  # MLflow and its drivers raise many kinds, and none may end a study.
                reason = without_credentials(" ".join(str(error).split()))[:300]
                self._problem, mirror, seen = (f"MLflow at {Backend(self.study.store)} is behind: {reason}", None, -1)
            if last or self._abandoned.is_set():
                return
            self._finishing.wait(RETRY_SECONDS if self._problem else self._pause())

    def _pause(self) -> float:
        """A pass looks at every planned trial, so a pause that grows with them keeps its share of the time the same."""
        planned = sum(sum(cell.repetitions.values()) for cell in self.study.cells.values())
        return max(PAUSE_SECONDS, planned / TRIALS_A_SECOND_OF_PAUSE)
