"""Golden tests: what each step in `engine/behaviour.py` does with a fixed set of cases.

    python -m tests.behaviour                      record the cases that changed; review and commit the diff
    python -m tests.behaviour GROUP...             only these files of `goldens/`, such as python-replies
    python -m tests.behaviour --release            at a release: today's versions and results become the released ones
    python -m tests.behaviour --release CHECKOUT   take them from a checkout of the latest release

`goldens/` holds what each case gave when it was last recorded, and any difference fails. `released.json` holds the
versions of the latest release, and a digest of what each case gave there. A changed case is recorded only if the step
that changed it is above its released version. So a step is raised once between two releases, and may then be recorded
as often as it changes. After a conflict in `goldens/`, take either side and record.

A new case is recorded freely. To edit or remove a case, or anything in `data/`, take the release's results again with
`--release CHECKOUT`, and then record.
"""
