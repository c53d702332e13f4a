"""Composing inside someone else's process, and Hydra's own flags and syntax."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from engine.api import InputError
from engine.planning.freezing import check_frozen, freeze
from engine.planning.sweep import Composer

APP = """
import dataclasses, json, threading
import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import OmegaConf
from engine.planning.sweep import Composer

@dataclasses.dataclass
class Training:
    rate: float = 0.1
    when: str = "${now:}"

ConfigStore.instance().store("config", Training)
ConfigStore.instance().store("llama", Training, group="model")

def state():
    composed = hydra.compose("config", return_hydra_config=True)
    own = (composed.rate, composed.when, composed.hydra.job.name, composed.hydra.runtime.version_base)
    return id(GlobalHydra.instance().hydra), id(HydraConfig.get()), own

def ours():
    print([cell.values for cell in Composer().sweep(["model=llama", "condition=old"])])

@hydra.main(version_base="1.3", config_name="config")
def main(_):
    OmegaConf.register_new_resolver("now", lambda *_: "the app's own", replace=True)
    before = state()
    ours()
    (thread := threading.Thread(target=ours)).start()
    while thread.is_alive():
        assert state() == before
    assert state() == before

main()
"""


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, text, encoding="utf-8"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding)


def test_users_hydra_app_and_our_configs_leave_each_other_alone():
    write("conf/condition/old.yaml", "# @package _group_\ndefaults: [refine, _self_]\nmax_rounds: 7\n")
    write("app.py", APP)
    done = subprocess.run([sys.executable, "app.py"], capture_output=True, text=True, timeout=120)
    (alone,) = Composer().sweep(["model=llama", "condition=old"])
    assert alone.values["condition"]["max_rounds"] == 7
    assert (done.stderr, done.stdout.splitlines()) == ("", [str([alone.values])] * 2)


def test_threads_compose_from_their_own_folders():
    def seed_of(number):
        write(f"{number}/experiment/mine.yaml", f"# @package _global_\nseed: {number}\n")
        return Composer([str(number)]).sweep(["experiment=mine"])[0].values["seed"]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(seed_of, range(4))) == [0, 1, 2, 3]


def test_seal_is_checked_in_the_cells_own_folders_whatever_is_composed_later():
    def cell(folder):
        return Composer([folder]).sweep(["protocol=mine"])[0]

    for folder in ("frozen", "free"):
        write(f"{folder}/protocol/mine.yaml", "defaults: [v2, _self_]\n")
    assert freeze(cell("frozen")) == Path("frozen/protocol/mine.sha256").resolve()
    write("frozen/protocol/mine.yaml", "defaults: [v1, _self_]\n")
    changed, free = cell("frozen"), cell("free")
    with pytest.raises(InputError, match="mine is frozen"):
        check_frozen(changed)
    cell("frozen")
    check_frozen(free)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_package_line_counts_after_a_byte_order_mark(encoding):
    write("conf/experiment/mine.yaml", "# @package _global_\r\nseed: 5\r\n", encoding)
    assert Composer().sweep(["experiment=mine"])[0].values["seed"] == 5


def test_hydras_sweep_functions_work_and_the_last_override_of_a_key_counts():
    cells = Composer().sweep(["seed=9", "seed=range(2)", "condition=glob(kg*,exclude=[kg_*])"])
    assert [cell.overrides for cell in cells] == [("condition=kg", "seed=0"), ("condition=kg", "seed=1")]
    with pytest.raises(InputError, match=r"interval\(0,1\) has no list of values"):
        Composer().sweep(["model.temperature=interval(0,1)"])


@pytest.mark.parametrize(
    ("flags", "shown"),
    [
        (["--cfg", "job", "--package", "seed", "experiment=mine"], "\n5\n"),
        (["--cfg", "hydra"], "name: graphlift"),
        (["--info", "defaults", "experiment=mine"], "experiment/mine"),
        (["--info", "searchpath"], "elsewhere"),
        (["--hydra-help"], "--config-dir,-cd"),
        (["--shell-completion", "install=bash"], "hydra_bash_completion"),
    ],
)
def test_hydras_flags_see_the_config_folders(cli, flags, shown):
    write("elsewhere/experiment/mine.yaml", "# @package _global_\nseed: 5\n", "utf-16")
    process = cli.start("--config-dir", "elsewhere", *flags)  # They set up logging for the whole process.
    out, err = process.communicate(timeout=120)
    assert (process.returncode, err) == (0, "")
    assert shown in out
