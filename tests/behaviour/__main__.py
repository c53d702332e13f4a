"""The recorder."""

import argparse
import os
import sys
from pathlib import Path

import tests.behaviour
from tests.behaviour.goldens import Goldens


def main():
    manual = {"description": tests.behaviour.__doc__, "formatter_class": argparse.RawDescriptionHelpFormatter}
    parser = argparse.ArgumentParser(prog="python -m tests.behaviour", **manual)
    parser.add_argument("--release", nargs="?", const=Path.cwd(), type=Path, metavar="CHECKOUT")
    parser.add_argument("groups", nargs="*", metavar="GROUP")
    options = parser.parse_args()
    checkout = options.release
    is_elsewhere = checkout and checkout.resolve() != Path.cwd()
    if is_elsewhere:
        if not (checkout / "engine/api").is_dir():
            parser.error(f"{checkout} is no checkout of Graphlift")
        os.environ["PYTHONPATH"] = str(checkout.resolve())
        sys.path.insert(0, os.environ["PYTHONPATH"])
        sys.dont_write_bytecode = True

    from tests.behaviour import cases  # It imports Graphlift, from the checkout.

    if options.groups and (checkout or not cases.GROUPS.keys() >= set(options.groups)):
        parser.error(f"a release takes every group; otherwise choose from: {', '.join(cases.GROUPS)}")
    chosen = options.groups or cases.GROUPS
    if lacking := [f"{group} cannot run: {reason}" for group in chosen if (reason := cases.lacking(group))]:
        sys.exit(f"Nothing is recorded. {lacking[0]}. Install it, or name the other groups.")
    goldens, groups = Goldens(), {group: cases.observe(group) for group in chosen}
    is_first_release = is_elsewhere and not (checkout / "engine/behaviour.py").exists()
    versions = {} if is_first_release else cases.versions()
    if not is_elsewhere and (refusal := goldens.refusal(groups, versions)):
        sys.exit(f"{refusal}\n\nNothing is recorded.")
    print(goldens.unrecorded(groups) or "No case changed.")
    for group, found in groups.items():
        goldens.record(group, found)
    if checkout:
        goldens.release(groups, versions)
    print(f"\nRecorded {sum(map(len, groups.values()))} cases{' as released' * bool(checkout)}.")


if __name__ == "__main__":
    main()
