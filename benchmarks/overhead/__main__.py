"""python -m benchmarks.overhead [inspect] [docker] [growth] [writer]: each figure as a ratio within this run."""

from __future__ import annotations

import argparse
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.overhead.tools import Graphlift, Inspect
from benchmarks.overhead.workload import CONDITIONS, TASKS, Server, write_task_set
from engine.reporting.intervals import intervals
from engine.store.mlflow.mirror import Mirror
from engine.store.study import Study
from engine.store.writer import writing

EACH = TASKS * CONDITIONS
FEW, MANY = 1, 10
"""Repetitions. The difference between the two runs leaves out what a run costs once."""


def row(figure: str, value: float, against: float, target: float, ratio: float | None = None) -> None:
    ratio = value / against if ratio is None else ratio
    verdict = "holds" if ratio <= target else "MISSED"
    print(f"{figure:<54}{value:>9.3f}{against:>9.3f}{ratio:>7.2f}  at most {target}: {verdict}", flush=True)


def extra_trial(tool: Graphlift | Inspect, measure: str) -> float:
    few, many = (getattr(tool.run(repetitions), measure) for repetitions in (FEW, MANY))
    return float((many - few) / (EACH * (MANY - FEW)))


def in_rounds(figure: str, tools: list[Graphlift | Inspect], measure: str, rounds: int, target: float) -> None:
    """The machine's speed drifts, so each round gives a ratio of its own, and the tools take turns to go first."""
    results = []
    for number in range(rounds):
        step = -1 if number % 2 else 1
        value, against = [extra_trial(tool, measure) for tool in tools[::step]][::step]
        print(f"{f'  round {number + 1}':<54}{value:>9.3f}{against:>9.3f}{value / against:>7.2f}", flush=True)
        results.append((value, against, value / against))
    values, againsts, ratios = zip(*results, strict=True)
    row(figure, median(values), median(againsts), target, median(ratios))
    print(f"  the medians of {rounds} rounds, whose ratios run from {min(ratios):.2f} to {max(ratios):.2f}", flush=True)


def against_inspect(ours: Graphlift, theirs: Inspect, rounds: int) -> None:
    theirs.run(FEW)
    in_rounds("CPU seconds for each extra trial, against Inspect", [ours, theirs], "cpu", rounds, 0.3)
    ours.server.latency = 0.5
    row("90 trials with 0.5 s of latency, against Inspect", ours.run(5).wall, theirs.run(5).wall, 0.6)
    ours.server.latency = 0
    helps = (min(tool.command("--help").wall for _ in range(3)) for tool in (ours, theirs))
    row("--help, against Inspect", next(helps), next(helps), 0.2)


def docker(ours: Graphlift, overrides: list[str], rounds: int) -> None:
    contained = Graphlift(ours.folder, ours.server, ("sandbox=docker", *overrides))
    contained.run(FEW)
    in_rounds("CPU seconds for each extra trial, Docker : Bubblewrap", [contained, ours], "machine_cpu", rounds, 2)


def growth(ours: Graphlift, trials: int) -> None:
    small, large = (-(-count // EACH) for count in (trials // 10, trials))
    sizes = f"{trials:,} : {trials // 10:,}"
    first, second = ours.run(small), ours.run(large, "large")
    row(f"Peak MB, {sizes}", second.peak_mb, first.peak_mb, 1.25)
    row(f"Peak MB, {trials:,} : the ceiling", second.peak_mb, 500, 1)
    again = {"resume": ours.run(large, "large"), "report": ours.command("report", "store=large")}
    for clock in ("wall", "cpu"):
        few, many = getattr(first, clock), getattr(second, clock)
        row(f"Seconds a trial ({clock}), {sizes}", many / (large * EACH), few / (small * EACH), 1.25)
        for job, cost in again.items():
            row(f"Seconds to {job} {trials:,} ({clock}) : to run them", getattr(cost, clock), many, 0.05)


def writer(ours: Graphlift) -> None:
    """What the one writer pays for a trial, which no number of nodes can share."""
    ours.run(MANY, "written")
    source = Study(ours.folder / "written", "default")
    trials = [
        (s.record, {name: source.artifact(s.record, name) for name in s.record.artifacts}) for s in source.current()
    ]
    with writing(ours.folder / "copy", "default") as copy:
        for cell in source.cells.values():
            copy.add_cell(cell.record)
        (mirror := Mirror(copy.study)).sync(intervals)
        for job, work in (
            ("the ledger", lambda: [copy.add_trial(*trial) for trial in trials]),
            ("MLflow", lambda: mirror.sync(intervals)),
        ):
            wall, cpu = time.monotonic(), time.process_time()
            work()
            wall, cpu = (
                1000 * seconds / len(trials) for seconds in (time.monotonic() - wall, time.process_time() - cpu)
            )
            print(f"Writing a trial to {job}: {wall:.1f} ms, {cpu:.1f} ms of them CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["inspect", "docker", "growth", "writer"])
    parser.add_argument("--inspect", type=Path, default=Path(".venv/inspect/bin/inspect"), help="Inspect's program")
    parser.add_argument("--base-image", default="null", help="what Docker's image is built on")
    parser.add_argument("--rounds", type=int, default=5, help="how often a trial's CPU is measured")
    parser.add_argument("--trials", type=int, default=10_000, help="the size of the larger study in `growth`")
    options = parser.parse_args()
    if options.rounds < 1 or options.trials < 10:
        parser.error("--rounds must be at least 1, and --trials at least 10")
    with tempfile.TemporaryDirectory() as name, Server() as server:
        ours = Graphlift(Path(name), server)
        write_task_set(ours.folder / "tasks")
        ours.run(FEW)  # Fills the caches of toolchains, proofs and bytecode.
        if "inspect" in options.parts:
            against_inspect(ours, Inspect(ours.folder, server, options.inspect.absolute()), options.rounds)
        if "docker" in options.parts:
            docker(ours, [f"sandbox.base_image={options.base_image}"], options.rounds)
        if "growth" in options.parts:
            growth(ours, options.trials)
        if "writer" in options.parts:
            writer(ours)
        server.shutdown()


if __name__ == "__main__":
    main()
