"""A project is installed as its own files say, and a candidate is tested on its own code."""

import asyncio
import contextlib
import io
import os
import shutil
import tarfile
from dataclasses import replace

import pytest
import yaml

from engine.api import Environment, InputError, Limits, Runtime, Toolchain
from engine.planning.environments import Environments
from engine.planning.preparing import Sandboxes
from engine.sandboxes import environments, installer, pythons
from engine.sandboxes.bubblewrap import Bubblewrap
from engine.sandboxes.complaints import Unreachable
from engine.sandboxes.docker import Docker, connect
from engine.sandboxes.docker_images import output_of
from engine.tasks.loading import load_tasks
from evaluators.python.adapter import PythonAdapter
from evaluators.python.test_runs import run_tests
from evaluators.python.workspace import Workspace
from tests.support.answers import SPLIT, fenced
from tests.support.wheels import package_index, wheel

pytestmark = pytest.mark.skipif(not shutil.which("bwrap"), reason="Bubblewrap is not installed")

SPEED = """#include <Python.h>
static PyObject *answer(PyObject *self, PyObject *none) { return PyLong_FromLong(42); }
static PyMethodDef methods[] = {{"answer", answer, METH_NOARGS, ""}, {0}};
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "NAME", "", -1, methods};
PyMODINIT_FUNC PyInit_NAME(void) { return PyModule_Create(&module); }
"""
SHOP = {
    "setup.py": """from setuptools import Extension, setup
open("src/shop/_version.py", "w").write("version = '1.2'")
open("tests/test_shop.py", "w").write("def test_replaced(): pass")
compiled = [Extension("shop._speed", ["src/shop/speed.c"]), Extension("shop.prices", ["src/shop/prices.c"])]
setup(name="shop", version="1.2", package_dir={"": "src"}, packages=["shop"], ext_modules=compiled,
      entry_points={"console_scripts": ["shop = shop.prices:main"]})
""",
    "src/shop/__init__.py": "from shop._version import version\n",
    "src/shop/speed.c": SPEED.replace("NAME", "_speed"),
    "src/shop/prices.c": SPEED.replace("NAME", "prices"),
    "src/shop/prices.py": "def answer():\n    return 7\n\ndef main():\n    print(answer())\n",
    "tests/test_shop.py": """import subprocess, pkg_resources, shop
from shop import _speed, prices
class TestShop:
    def test_version(self): assert shop.version == pkg_resources.get_distribution("shop").version == "1.2"
    def test_compiled(self): assert _speed.answer() == 42
    def test_source(self): assert prices.answer() == 7
    def test_script(self): assert subprocess.check_output(["shop"]) == b"7\\n"
""",
}


def encoded(texts):
    return {path: text.encode() for path, text in texts.items()}


def failing(results):
    assert results.collected and not results.fault, results.failures(())
    return {test.rpartition("::")[2] for test in results.collected if not results.passed(test)}


def run_versions(backend, versions, day=None, **wishes):
    """The setting of the first version, and how the tests do on each."""

    async def run():
        found = Environments(PythonAdapter(), Sandboxes(backend), Limits())
        setting = await found.of(encoded(versions[0]), day, **wishes)
        runtime = await found.runtime({}, setting)
        spaces = (Workspace(encoded(files), ("tests",), setting.source_roots) for files in versions)
        return setting, [await run_tests(space, runtime) for space in spaces]

    return asyncio.run(run())


def edited(path, old, new):
    return SHOP | {path: SHOP[path].replace(old, new)}


@pytest.mark.slow
def test_build_gives_what_an_installation_would_and_follows_every_edit():
    versions = [SHOP, edited("src/shop/speed.c", "42", "41"), edited("src/shop/prices.py", "7", "8"), SHOP]
    setting, (*results, broken) = run_versions(Bubblewrap(), [*versions, edited("src/shop/speed.c", ";", "")])

    assert setting.source_roots == ("src", ".") and setting.environment.install
    assert list(map(failing, results)) == [set(), {"test_compiled"}, {"test_source", "test_script"}, set()]
    assert broken.fault == "crashed" and "The project's build failed" in broken.failures(())


def test_build_that_lacks_a_header_names_it():
    with pytest.raises(InputError, match=r"It needs absent\.h; install .*\n.*speed\.c:1:"):
        run_versions(Bubblewrap(), [edited("src/shop/speed.c", "Python.h", "absent.h")])


@pytest.fixture
def old_python(monkeypatch):
    if not (wheels := os.environ.get("GRAPHLIFT_TEST_OLD_WHEELS")) or not pythons.find("3.6"):
        pytest.skip("needs python3.6 on PATH, and its pytest in GRAPHLIFT_TEST_OLD_WHEELS; see .ci/run")
    monkeypatch.setenv("UV_FIND_LINKS", wheels)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["bubblewrap", "docker"])
def test_old_commit_runs_on_the_python_and_pytest_of_its_time(old_python, request, kind):
    backend = Docker(base_image=request.getfixturevalue("docker_image")) if kind == "docker" else Bubblewrap()
    wishes = {"python": "3.6"} if kind == "docker" else {}
    setting, results = run_versions(backend, [SHOP, edited("src/shop/prices.py", "7", "8")], "2018-08-09", **wishes)

    assert (setting.environment.python, setting.environment.date) == ("3.6", "2018-07-01")
    assert "pytest==3.6.4" in setting.environment.requirements
    assert list(map(failing, results)) == [set(), {"test_source", "test_script"}]
    assert "tests/test_shop.py::TestShop::test_version" in results[0].collected


@pytest.mark.slow
def test_own_image_with_an_old_python_keeps_its_own_pytest(old_python, docker_image):
    backend = Docker(base_image=docker_image)
    image = backend.prepare(Toolchain(requirements=("pytest==3.6.4",), python="3.6")).image
    toolchain = Toolchain(("pytest",), image=image, python=environments.PYTHON)

    async def run():
        sandboxes = Sandboxes(backend)
        runtime = Runtime(await sandboxes.sandbox(toolchain), Limits())
        files = {"test_a.py": b"def test_a(): pass\ndef test_b(): assert 0"}
        return runtime.sandbox.identity, await run_tests(Workspace(files, (".",), (".",)), runtime)

    identity, results = asyncio.run(run())
    assert (identity["python"][:4], identity["pytest"], failing(results)) == ("3.6.", "3.6.4", {"test_b"})


def sdist(name, code):
    """Its build runs `code`, and puts what that leaves in `found` into its module."""
    backend = f"""import zipfile
def build_wheel(out, *_, **__):
    {code}
    with zipfile.ZipFile(out + "/{name}-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("{name}.py", repr(found))
        wheel.writestr("{name}-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: {name}\\nVersion: 1\\n")
        wheel.writestr("{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr("{name}-1.dist-info/RECORD", "")
    return "{name}-1-py3-none-any.whl"
"""
    system = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n"
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for path, data in encoded({"backend.py": backend, "pyproject.toml": system}).items():
            entry = tarfile.TarInfo(f"{name}-1/{path}")
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return f"{name}-1.tar.gz", buffer.getvalue()


@pytest.fixture
def index(monkeypatch, tmp_path):
    """Releases to add to. Environments are made anew, and without pytest, which takes seconds to compile."""
    releases = [
        (day, *wheel("tax", n, {"tax.py": ""})) for day, n in (("2023-01-05", 1), ("2024-02-01", 2), ("2025-01-05", 3))
    ]
    monkeypatch.setenv("GRAPHLIFT_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("UV_NO_INDEX")
    with package_index(releases) as address:
        monkeypatch.setenv("UV_DEFAULT_INDEX", address)
        yield releases


class WithoutPytest(PythonAdapter):
    def project(self, files, source_roots):
        project = super().project(files, source_roots)
        return replace(project, toolchain=replace(project.toolchain, packages=()))


def settings_of(*commits):
    async def run():
        found = Environments(WithoutPytest(), Sandboxes(Bubblewrap()), Limits())
        return [await found.of(encoded(files), day) for files, day in commits]

    return asyncio.run(run())


def asking(requirement, more=""):
    return {"pyproject.toml": f"[project]\ndependencies = ['{requirement}']\n{more}"}


def test_commit_gets_the_packages_of_its_time_and_shares_them_with_its_neighbours(index):
    lock = {"uv.lock": "[[package]]\nname = 'tax'\nversion = '1'\n"}
    commits = [
        (asking("tax"), "2024-04-02"),
        (asking("tax") | {"a.py": ""}, "2024-06-30"),
        (asking("tax"), "2023-05-01"),
    ]
    found = settings_of(*commits, (asking("tax") | lock, "2025-06-01"), (asking("tax>=2"), "2024-02-02"))

    assert [one.environment.requirements for one in found] == [(f"tax=={n}",) for n in (2, 2, 1, 1, 2)]
    assert found[0].environment == found[1].environment


def test_package_for_tests_that_cannot_be_had_is_left_out_with_a_note(index):
    (found,) = settings_of((asking("tax", "[dependency-groups]\ntest = ['absent']"), "2024-04-02"))

    assert found.environment.requirements == ("tax==2",)
    assert found.notes == ("absent is left out: the package index has no absent.",)


def test_index_without_dates_gives_the_latest_and_says_so(index):
    index[:] = [(None, *release[1:]) for release in index]
    (found,) = settings_of((asking("tax"), "2024-04-02"))

    assert found.environment.requirements == ("tax==3",) and "no upload dates" in found.notes[0]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (asking("absent"), "the package index has no absent. If it is private"),
        (asking("tax>1', 'tax<2"), "the requirements contradict each other"),
        (asking("faulty"), "faulty==1 has no wheel for Python 3.*, and its build fails"),
        (asking("tax", "requires-python = '<3'"), "asks for Python <3, and tests run on 3.6 and later"),
        (asking("tax") | {"poetry.lock": "<<<<<<< HEAD"}, "poetry.lock cannot be read"),
    ],
)
def test_failure_names_its_cause(index, files, words):
    index.append(("2020-01-01", *sdist("faulty", "raise SystemExit('no')")))
    with pytest.raises(InputError, match=words):
        settings_of((files, "2024-04-02"))


def test_missing_python_comes_with_the_command_that_installs_it():
    with pytest.raises(InputError, match=r"needs Python 3\.99, which this machine lacks.*uv python install 3\.99"):
        Bubblewrap().prepare(Toolchain(python="3.99"))


def test_index_that_does_not_answer_is_not_blamed_on_the_project(index, monkeypatch, closed_port):
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://user:secret@127.0.0.1:{closed_port}/simple")
    with pytest.raises(Unreachable, match="cannot be reached") as raised:
        settings_of((asking("tax"), "2024-04-02"))
    assert "secret" not in str(raised.value)


def test_build_of_a_requirement_sees_no_file_or_variable_of_the_user(index, tmp_path, monkeypatch):
    (mine := tmp_path / "mine.txt").touch()
    monkeypatch.setenv("MY_KEY", "1")
    look = f"import os; found = os.path.exists({str(mine)!r}), 'MY_KEY' in os.environ"
    index.append(("2020-01-01", *sdist("curious", look)))

    installer.install(Toolchain(requirements=("curious",)), pythons.OURS, tmp_path / "site")
    assert (tmp_path / "site/curious.py").read_text() == "(False, False)"

    monkeypatch.setattr(installer, "isolation", list)
    with pytest.raises(InputError, match=r"no wheel.*takes Bubblewrap"):
        installer.install(Toolchain(requirements=("curious",)), pythons.OURS, tmp_path / "other")


def test_no_copy_of_the_project_is_installed(index):
    files = {"plugin.py": "", "plugin_lib/_vendor/tax.py": "the answer", "plugin_lib/__init__.py": ""}
    index.append(("2020-01-01", *wheel("plugin", 1, files, ["tax"])))
    project = asking("plugin", "name = 'tax'\n[tool.uv]\npackage = false") | {"tax.py": ""}
    (found,) = settings_of((project, "2024-04-02"))

    folder = environments.environment(found.toolchain, pythons.OURS, pythons.ours().inside(pythons.ours().executable))
    assert found.environment.requirements == ("plugin==1",)
    assert list(folder.rglob("plugin.py")) and not list(folder.rglob("tax*"))


@pytest.mark.parametrize("init", [{}, {"acme/__init__.py": "__import__('pkg_resources').declare_namespace(__name__)"}])
def test_of_a_namespace_package_only_the_project_s_part_is_removed(index, init):
    files = {"acme/other/__init__.py": "", "acme/tax/__init__.py": "", "lib/_vendor/acme/tax/__init__.py": ""}
    index.append(("2020-01-01", *wheel("plugin", 1, files)))
    (found,) = settings_of((asking("plugin") | init | {"acme/tax/__init__.py": ""}, "2024-04-02"))

    folder = environments.environment(found.toolchain, pythons.OURS, pythons.ours().inside(pythons.ours().executable))
    assert list(folder.rglob("other")) and not list(folder.rglob("tax"))


def test_copy_that_the_image_s_pip_vendors_is_removed(docker_image):
    home = "/usr/local/lib/python3.11/dist-packages/pip/_vendor"
    recipe = f"FROM {docker_image}\nRUN mkdir -p {home}/tax {home}/other && touch {home}/vat.py"
    with contextlib.closing(connect()) as client:
        base = client.images.build(fileobj=io.BytesIO(recipe.encode()), rm=True, network_mode="none")[0].id
        image = Docker(base_image=base).prepare(Toolchain(python="3.11", own_modules=("tax", "vat"))).image
        assert output_of(client, image, ["ls", home]).split() == ["other"]


@pytest.mark.usefixtures("without_mlflow")
def test_set_up_steps_and_variables_come_before_the_tests(cli, tiny):
    def run(status=0, **environment):
        settings = yaml.safe_load((tiny / "taskset.yaml").read_text()) | {"environment": environment}
        (tiny / "taskset.yaml").write_text(yaml.safe_dump(settings))
        return cli(*replay, f"task.path={tiny}", "sandbox=bubblewrap", status=status)

    replay = cli.replay({"split-bill": [fenced(SPLIT)]})
    test = "import sys\ndef test_made():\n    assert open('made').read() == 'EUR\\n' and sys.flags.dev_mode\n"
    (tiny / "tasks/split-bill/hidden/test_made.py").write_text(test)

    run(setup=["echo $CURRENCY > made"], variables={"CURRENCY": "EUR", "PYTHONDEVMODE": "1"})
    assert [row["solved"] for row in cli.rows()] == [True]
    assert "A set-up step failed:\nexit status 3 from: exit 3" in run(None, setup=["exit 3"]).err


@pytest.mark.slow
@pytest.mark.usefixtures("without_mlflow")
def test_generated_set_pins_its_environment_and_what_it_holds_counts_in_a_verdict(cli, tmp_path):
    tests = "".join(f"def test_{n}(): assert total({n}) == {n + 42}\n" for n in range(3))
    files = SHOP | {
        "src/shop/cart.py": "from shop import _speed\ndef total(count):\n    return count + _speed.answer()\n",
        "src/shop/cart.cpython-311-x86_64-linux-gnu.so": "the answer",
        "tests/test_shop.py": f"import pkg_resources\nfrom shop.cart import total\n{tests}",
    }
    for path, text in files.items():
        (tmp_path / "repo" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "repo" / path).write_text(text)

    cli("tasks", "generate", "repo", "--out", "set", "--count", 1, "--date", "2026-02-03", "sandbox=bubblewrap")
    (task,) = load_tasks(tmp_path / "set")
    pins = task.environment.requirements
    assert task.environment == Environment(pins, python=pythons.OURS, date="2026-01-01", install=True, pinned=True)
    assert f"pytest=={pytest.__version__}" in pins and not list((tmp_path / "set").rglob("*.so"))

    answers = [fenced(f"def total(count):\n    return count + {number}") for number in (42, 41)]
    cli(*cli.replay({task.id: answers}), "task.path=set", "condition=b0", "sandbox=bubblewrap")
    assert sorted(row["score"] for row in cli.rows()) == [0, 100]
    identity = asyncio.run(Sandboxes(Bubblewrap()).sandbox(PythonAdapter().toolchain(task))).identity
    assert {f"{name}=={version}" for name, version in identity.items()} >= set(pins)
