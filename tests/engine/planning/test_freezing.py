"""Frozen protocols, declared faults and task manifests."""

import pytest
import yaml

from tests.support.commands import ROOT


@pytest.fixture
def protocols(cli):
    folder = cli.folder / "conf/protocol"
    folder.mkdir(parents=True)
    (folder / "base.yaml").write_text("defaults: [v2, _self_]\nmax_calls: 9\n")
    (folder / "mine.yaml").write_text("defaults: [base, _self_]\n")
    return folder


def test_frozen_protocol_may_change_only_under_a_new_name(cli, tiny, protocols):
    validate = ("validate", f"task.path={tiny}", "task.only=[tab-total]")
    assert "mine.sha256" in cli("freeze", "mine").out
    (protocols / "mine.yaml").write_text("# A comment is no change.\ndefaults: [base, _self_]\n")
    assert "protocol mine[max_calls=3]" in cli(*validate, "protocol=mine", "protocol.max_calls=3").out

    (protocols / "base.yaml").write_text("defaults: [v2, _self_]\nmax_calls: 10\n")
    for command in (validate, ("plan", "model=ollama", "model.name=any"), ("model=ollama", "model.name=any")):
        assert "mine is frozen" in cli(*command, "protocol=mine", status=2).err
    assert "under a new name" in cli("freeze", "mine", status=2).err
    (protocols / "mine.yaml").rename(protocols / "mine-2.yaml")
    cli(*validate, "protocol=mine-2")


def test_protocol_that_cannot_be_built_is_not_frozen(cli, protocols):
    (protocols / "mine.yaml").write_text("defaults: [v2, _self_]\nevaluators: {c: {weights: {scope: 6}}}\n")
    assert "add up to 100" in cli("freeze", "mine", status=2).err
    assert not list(protocols.glob("*.sha256"))


def test_declared_fault_excuses_only_its_own_symptom(cli, tiny, protocols):
    fault = "known_faults: [{task_set: tiny, task: tab-total, symptom: something else, reason: none}]\n"
    (protocols / "mine.yaml").write_text(f"defaults: [v2, _self_]\n{fault}")
    (tiny / "tasks/tab-total/reference/src/bills.py").write_text(
        (tiny / "tasks/tab-total/start/src/bills.py").read_text()
    )
    said = cli(f"task.path={tiny}", "protocol=mine", *cli.replay({"tab-total": ["No."]}), status=1).err
    assert "not proven" in said


def test_task_that_departs_from_its_manifest_is_not_proven(cli, tiny):
    validate = ("validate", f"task.path={tiny}", "task.only=[tab-total]")
    cli(*validate, "--write-manifests")
    task = tiny / "tasks/tab-total/task.yaml"
    task.write_text(task.read_text() + "editable: [src/new.py]\n")
    assert "differs from its manifest in settings" in cli(*validate, status=1).out
    cli(*validate, "--write-manifests")


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "conf/protocol").glob("*.yaml")))
def test_shipped_protocol_is_frozen_as_it_stands(cli, protocols, name):
    assert (ROOT / f"conf/protocol/{name}.sha256").is_file()
    cli("freeze", name)
    settings = yaml.safe_load((ROOT / f"conf/protocol/{name}.yaml").read_text())
    (protocols / f"{name}.yaml").write_text(yaml.safe_dump(settings | {"max_calls": 1}))
    assert f"{name} is frozen" in cli("freeze", name, status=2).err
