"""Killing a study at random moments, and checking that nothing was lost."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
import uuid
from collections import Counter
from pathlib import Path

from engine.store.ledger import Ledger
from engine.store.mlflow.backend import Backend
from engine.store.study import Study
from engine.studies.verifying import problems
from tests.support.answers import right_answer


class KilledStudy:
    """One command on `tiny`, run again and again in a folder."""

    def __init__(self, folder, server, overrides, random):
        self.folder, self.server, self.random = folder, server, random
        self.command = [sys.executable, "-m", "engine", "-m", *server.overrides, *overrides]
        self.store, self.process, self.kills = folder / "mlruns", None, 0
        self.stored_calls, self.repeated, self.pids = set(), [], set()
        self.called = threading.Event()
        server.answer = self.answer

    def answer(self, request):
        self.called.set()
        if _key(request.body) in self.stored_calls:
            self.repeated.append(request.body)
        time.sleep(0.05)
        return f"{right_answer(request.prompt)}\n{uuid.uuid4()}"

    def kill_once(self, *, while_starting=False):
        """Start the command and kill it. Returns whether it was still running by then."""
        self.called.clear()
        self.start()
        deadline = time.monotonic() + (self.random.uniform(0, 3) if while_starting else 20)
        while self.process.poll() is None and time.monotonic() < deadline and not self.called.wait(0.02):
            pass
        time.sleep(0 if while_starting else self.random.expovariate(1 / 1.5))
        descendants, running = _descendants(self.process.pid), self.process.poll() is None
        if running:
            how = self.random.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT])
            os.killpg(self.process.pid, how) if how == signal.SIGINT else self.process.kill()
        self.process.communicate(timeout=60)
        self.kills += running
        deadline = time.monotonic() + 30
        while any(map(_alive, descendants)):
            assert time.monotonic() < deadline, "a process was left behind"
            time.sleep(0.05)
        replies = Ledger(self.store / "studies/default/replies.jsonl").entries()
        self.stored_calls = {_key(entry.body["reply"]["sent"]) for entry in replies}
        return running

    def finish_and_check(self, trials):
        self.start()
        output, _ = self.process.communicate(timeout=600)
        assert self.process.returncode == 0, output
        study = Study(self.store, "default")
        written = Counter(entry.body["trial"] for entry in Ledger(study.ledger.path).entries() if entry.kind == "trial")
        assert (len(written), set(written.values())) == (trials, {1})
        assert {stored.record.score for stored in study.current()} == {100}
        client = Backend(self.store).connect()
        experiment = client.get_experiment_by_name("default").experiment_id
        runs = client.search_runs([experiment], "tags.`graphlift.kind` = 'trial'")
        assert Counter(run.data.tags["trial"] for run in runs) == written
        assert {(run.info.status, run.data.metrics["score"]) for run in runs} == {("FINISHED", 100)}
        assert not list(problems(self.store, "default"))
        assert not self.repeated
        # Only the calls in flight at a kill are made again.
        calls = Counter(_key(request.body) for request in self.server.requests)
        assert calls.total() - len(calls) <= 4 * self.kills

    def start(self):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        self.process = subprocess.Popen(self.command, cwd=self.folder, start_new_session=True, **streams)
        self.pids.add(self.process.pid)


def _key(body):
    return json.dumps(body, sort_keys=True)


def _descendants(pid):
    try:
        children = [int(n) for file in Path(f"/proc/{pid}/task").glob("*/children") for n in file.read_text().split()]
    except OSError:
        return []
    return [*children, *(grandchild for child in children for grandchild in _descendants(child))]


def _alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
