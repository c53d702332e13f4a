"""An adapter knows one language: how to brief, apply replies, run tests and score."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from engine.api.conditions import Candidate, Evidence, Feedback
from engine.api.sandboxes import Limits, Sandbox, Toolchain
from engine.api.tasks import Brief, Task
from engine.api.trees import Files

if TYPE_CHECKING:
    from engine.api.mining import Miner
    from extractors.graph import Graph


@dataclass(frozen=True)
class Proof:
    """What running a task's start state, reference and known-bad solution established."""

    problems: tuple[str, ...] = ()
    """Why the task cannot be used. Empty if it is proven."""
    hidden: tuple[str, ...] = ()
    visible: tuple[str, ...] = ()
    regression: tuple[str, ...] = ()
    failing_at_start: tuple[str, ...] = ()
    start_points: float | None = None
    """Where a table of points scores: what the untouched source would collect from it."""
    known_faults: tuple[str, ...] = ()
    """Problems that the protocol declares as faults of its own. They fail `validate`, and stop no run."""
    unloaded_at_start: tuple[str, ...] = ()
    """Tests beside the hidden ones that fail at the start because their file does not load. Once it does,
    they must pass."""


@dataclass(frozen=True)
class Verdict:
    score: float
    solved: bool
    outcome: str
    """Why, in a word."""
    tests_passed: int
    tests_total: int
    parts: Mapping[str, float] = field(default_factory=dict)
    tests: Mapping[str, str] = field(default_factory=dict)
    output: str = ""
    fidelity_points: float | None = None
    """Points that the engine adds to the score if the arm's evidence is `faithful`. They are also the part of this
    name, which is the released way to offer them, and counts where both are given."""

    def __post_init__(self) -> None:
        if (offered := self.parts.get("fidelity_points", self.fidelity_points)) is not None:
            object.__setattr__(self, "fidelity_points", offered)
            object.__setattr__(self, "parts", {**self.parts, "fidelity_points": offered})


@dataclass(frozen=True)
class Runtime:
    """Where, and within what limits, an adapter runs code."""

    sandbox: Sandbox
    limits: Limits
    seed: int = 0
    """For cases that are generated when scoring. It is fixed by the plan, and the same for every arm."""


class Generator(Protocol):
    """Drafts tasks from a repository. The engine balances their types, saves them and proves them.

    It is built from the repository's files and the keywords `seed`, `source_roots`, `tests`, `requirements`
    and `detect_requirements`; also `environment` if its adapter has `project`, and `cross_module` and `max_lines` if
    the user asks. In a reason for leaving something out, what follows a colon is detail.
    """

    files: Files
    """The repository as the task set is to hold it."""
    source_roots: tuple[str, ...]
    requirements: tuple[str, ...]
    toolchain: Toolchain
    """What the sandbox of `survey` and `draft` must hold."""
    survey_steps: int
    candidates: Mapping[str, Sequence[str]]
    """After `survey`: for each type of task, the functions to try, in order."""
    files_left_out: Mapping[str, str]
    tests_left_out: Mapping[str, str]
    functions_left_out: Mapping[str, str]

    async def survey(self, rig: Runtime, on_step: Callable[[str], None]) -> None:
        """Learn which tests can be relied on, and what each reaches."""

    async def draft(self, type: str, function: str, rig: Runtime) -> Task | str:
        """A task whose tests are named by id, or why there is none."""


class Indexer(Protocol):
    """A program that a graph needs, and that the engine runs in the study's sandbox."""

    @property
    def language(self) -> str:
        """What `extractors.languages` calls it."""

    def version(self) -> str:
        """It is part of each result that read the graph. If the program is missing, this raises and says what to do."""

    def recipe(self) -> str:
        """A hash of whatever else shapes a graph and is no Python, for the cache."""


@dataclass(frozen=True)
class Extractor:
    """How an adapter's graphs are made, where they depend on nothing but files and source roots.

    The engine may then build them in another process, and keep them on disk. So each is a module's own function.
    """

    reads: Callable[[str], bool]
    """Whether the file of this path bears on a graph."""
    graph: Callable[[Files, Sequence[str]], Graph]
    definitions: Callable[[Files, Sequence[str]], Graph]
    """The part of that graph which `audit` needs, and which is far quicker to make."""
    indexer: Indexer | None = None
    """With one, `graph` also takes the keyword `run`, a `Runner` of `extractors.scip.language`."""


class Misfit(Protocol):
    def __call__(self, task: Task, *, leak: bool) -> str: ...


@dataclass(frozen=True)
class Capabilities:
    """How an adapter differs from one that runs its own tests, and scores the same files the same every time."""

    seeded: bool = False
    """Its verdicts depend on `Runtime.seed`."""
    timed: bool = False
    """It measures speed, so an identical candidate is scored again."""
    runs_commands: bool = False
    """It runs the `setup` and `test_command` of a task's `Environment`."""
    extractor: Extractor | None = None
    """Stands in for `Adapter.graph`."""
    misfit: Misfit | None = None
    """Says why it cannot score a task, which planning then refuses."""
    prepared: bool = False
    """Each of its programs runs in a copy of the repository, and it reads `Ending.failed_step`. So its sandbox
    may build the project and run the environment's `setup` before each."""
    locate: Callable[[Task, Candidate, str | None], Mapping[str, float]] | None = None
    """Measures whether a candidate, and the text that its model was shown, reach what a `change` task's reference
    changes. The text is None if it is not known."""
    miner: str | Miner = ""
    """Its `Miner` or that one's dotted name, for `tasks mine`."""
    callees: Callable[[Task, Graph, str], Mapping[str, float]] | None = None
    """For `retrieval`: measures whether a text shows what the reference's target calls in other files."""
    no_graph: str = ""
    """Why its graphs are empty, if they are. Planning then refuses the arms that rely on one."""


@dataclass(frozen=True)
class Project:
    """What a repository says that it needs, as an adapter's `project` reads it. None of its files is run for this."""

    toolchain: Toolchain
    """Its `requirements` are those that the project cannot do without, and its `preferred` the lock file."""
    source_roots: tuple[str, ...]
    optional: tuple[str, ...] = ()
    """What its tests seem to need. One that cannot be installed is left out."""
    pythons: str = ""
    """The versions that it allows, such as `>=3.9`."""
    python: str = ""
    """The version that it names for its developers."""
    variables: Mapping[str, str] = field(default_factory=dict)
    is_package: bool = False
    """Whether it says how it is built."""


class Adapter(Protocol):
    """It may have an attribute `capabilities`, of the type `Capabilities`.

    For environments that build themselves it also has `project(files, source_roots) -> Project`, and
    `async try_out(files, source_roots, rig) -> str`, which says why the project cannot be imported or tested, if so.
    """

    @property
    def shapes_attempts(self) -> tuple[str, ...]:
        """The modules behind `brief`, `graph`, `apply` and `feedback`. An edit to one of yours outdates attempts."""

    @property
    def generator(self) -> str:
        """The dotted name of its `Generator`, or nothing. A name and no import, so that no result's id hashes it."""

    def toolchain(self, task: Task) -> Toolchain: ...

    def brief(self, task: Task) -> Brief: ...

    def graph(self, brief: Brief) -> Graph: ...

    def apply(self, brief: Brief, reply: str, base: Candidate) -> Candidate: ...

    async def prove(self, task: Task, rig: Runtime) -> Proof: ...

    async def feedback(self, task: Task, proof: Proof, candidate: Candidate, rig: Runtime, *, leak: bool) -> Feedback:
        """Run the visible tests or, with `leak`, the ones that score."""

    async def evaluate(self, task: Task, proof: Proof, candidate: Candidate, rig: Runtime) -> Verdict: ...

    def audit(self, task: Task, graph: Graph, evidence: Evidence, prompts: str) -> Mapping[str, float]:
        """Measures of how an attempt went about its task, given the prompts that its code came from."""
