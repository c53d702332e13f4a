"""A task set's requirements, from wheels that are made here."""

import zipfile

import pytest

TEST = """\
import pathlib
import rounding

def test_requirement_is_there_without_its_copy_of_the_repository():
    assert rounding.PLACES == 2
    assert not (pathlib.Path(rounding.__file__).parent / "bills.py").exists()
"""


def write_wheel(folder, name, source, needs=""):
    with zipfile.ZipFile(folder / f"{name}-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", source)
        wheel.writestr(f"{name}-1.0.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{needs}")
        wheel.writestr(f"{name}-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{name}-1.0.dist-info/RECORD", "")


@pytest.fixture
def wheels(tiny, tmp_path, monkeypatch):
    (folder := tmp_path / "wheels").mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    monkeypatch.setenv("GRAPHLIFT_CACHE", str(tmp_path / "cache"))
    with (tiny / "taskset.yaml").open("a") as file:
        file.write("requirements: [rounding>=1]\n")
    (tiny / "repo/tests/test_rounding.py").write_text(TEST)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ["bubblewrap", "docker"])
def test_requirements_are_installed_once(cli, tiny, wheels, sandbox, request):
    command = ["validate", f"task.path={tiny}", "task.only=[tab-total]", f"sandbox={sandbox}"]
    if sandbox == "docker" and (image := request.getfixturevalue("docker_image")):
        command.append(f"sandbox.base_image={image}")
    write_wheel(wheels, "rounding", "PLACES = 2\n", "Requires-Dist: bills\n")
    write_wheel(wheels, "bills", "ANSWER = 42\n")
    assert "Installing the task set's requirements: rounding>=1\n" in cli(*command).err
    assert "Installing" not in cli(*command).err


def test_requirement_that_cannot_be_had_is_named(cli, tiny, wheels):
    assert "rounding>=1" in cli("validate", f"task.path={tiny}", status=2).err.partition("pip cannot install")[2]


def test_pip_turns_to_a_socks_proxy(cli, tiny, wheels, monkeypatch, closed_port):
    for name in ("PIP_NO_INDEX", "no_proxy", "NO_PROXY", "http_proxy", "HTTP_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("all_proxy", f"socks5://127.0.0.1:{closed_port}")
    monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{closed_port}/simple")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"http://127.0.0.1:{closed_port}/simple")
    monkeypatch.setenv("PIP_RETRIES", "1")
    said = cli("validate", f"task.path={tiny}", "sandbox=bubblewrap", status=2).err
    assert "SOCKSConnection" in said
