"""Make a task set: generate one from a repository, import a benchmark, or start a task by hand."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from engine.api import InputError
from engine.cli.arguments import Parser, user_path
from engine.cli.generate import command_on_set, generate
from engine.printing import plain, say
from engine.reading import check, choose
from engine.tasks.format import TaskSetFile
from engine.tasks.humaneval import import_humaneval
from engine.tasks.scaffold import scaffold

USAGE = f"""\
{__doc__}

  python -m engine tasks generate REPO --out DIR --count N
  python -m engine tasks import humaneval FILE --out DIR
  python -m engine tasks new ID --out DIR

Add --help to one for its flags."""


def tasks(arguments: Sequence[str]) -> int:
    actions: dict[str, Callable[[Sequence[str]], int]] = {"generate": generate, "import": _import, "new": _new}
    if not arguments:
        raise InputError(f"tasks needs one of {', '.join(actions)} (see python -m engine tasks --help)")
    if arguments[0] in ("-h", "--help"):
        print(USAGE)
        return 0
    try:
        return actions[choose("action", arguments[0], actions)](arguments[1:])
    except KeyboardInterrupt:
        say("Stopped. Nothing was written.")
        return 130


def _import(arguments: Sequence[str]) -> int:
    parser = Parser("tasks import", "Turn a benchmark's file into a task set.")
    parser.add_argument("format", help="humaneval")
    parser.add_argument("file", type=user_path, help="JSON Lines, plain or gzipped")
    parser.add_argument("--out", type=user_path, required=True, help="a new folder for the task set")
    parser.add_argument("--name", default="humaneval", help="the set's name in results (default: humaneval)")
    options = parser.parse_args(arguments)
    choose("format", options.format, ["humaneval"])
    count = import_humaneval(options.file, options.out, check(TaskSetFile, {"name": options.name}, "--name").name)
    print(plain(f"Imported {count} tasks into {options.out}. Prove them with:"))
    print(plain(f"  {command_on_set('validate', options.out)}"))
    return 0


def _new(arguments: Sequence[str]) -> int:
    parser = Parser("tasks new", "Add a task to fill in by hand, to a new task set or to one that exists.")
    parser.add_argument("id", nargs="?", default="my-task", help="the task's name (default: my-task)")
    parser.add_argument("--out", type=user_path, required=True, help="the task set's folder")
    parser.add_argument("--repo", type=user_path, help="the repository to copy into a new set")
    parser.add_argument("--type", default="generation", help="the task's type (default: generation)")
    parser.add_argument("--file", help="the file in the repository that a candidate changes")
    parser.add_argument("--symbol", help="the function, class or Class.method that it writes")
    given = parser.parse_args(arguments)
    folder = scaffold(given.out, given.id, repo=given.repo, type=given.type, file=given.file, symbol=given.symbol)
    print(plain(f"Made {folder}. Write its prompt and tests, and edit start/ and reference/. Then prove it with:"))
    print(plain(f"  {command_on_set('validate', given.out)} task.only={given.id}"))
    return 0
