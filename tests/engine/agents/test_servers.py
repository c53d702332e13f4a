"""How a user's server is found, known again, and kept from the other arms."""

import asyncio
import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from conditions.with_tools import WithTools
from engine.agents.boundary import Boundary, Launch
from engine.agents.installation import Installation
from engine.agents.servers.meter import Ending
from engine.agents.servers.secrets import concealed_env, concealed_override, scrubbed
from engine.agents.servers.separation import check_tasks, mounts_for, prove_apart
from engine.agents.servers.server import Server, find_servers
from engine.api import InputError, McpServer, Toolchain
from engine.planning.building import construct
from engine.tasks.loading import load_tasks
from engine.tasks.saving import write_files
from tests.support.own_tools import LISTER, Bench

SKILL = "---\nname: pennies\ndescription: Of money.\n---\nCount cents.\n"


@pytest.fixture(scope="module")
def boundary():
    if not shutil.which("bwrap"):
        pytest.skip("Bubblewrap is not installed")
    return Boundary(Toolchain(), 16)


def server_of(*command):
    words = tuple(map(str, command))
    return Server(Path(words[0]).name, McpServer(words), Installation.of(words))


def environment(folder, *programs):
    """A virtual environment in which each program is a package that needs `shared`."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    for name in (*programs, "shared"):
        about = f"Name: {name}\nVersion: 1\n" + "Requires-Dist: shared>=1\n" * (name != "shared")
        files = {f"{name}/__init__.py": "import shared", f"{name}-1.dist-info/METADATA": about}
        files[f"{name}-1.dist-info/RECORD"] = f"{name}/__init__.py,,"
        write_files(packages, {path: text.encode() for path, text in files.items()})
        (folder / "bin" / name).write_text(f"#!{folder}/bin/python\nimport {name}\nprint('{name} runs')\n")
        (folder / "bin" / name).chmod(0o755)
    return packages


def run(boundary, command, mounts):
    ended = asyncio.run(boundary.run(Launch(command, mounts=mounts)))
    return ended.output + ended.errors


def test_program_in_a_virtual_environment_keeps_its_packages_and_loses_its_neighbour(boundary, tmp_path):
    environment(tmp_path / "env", "one", "other")
    one, other = (server_of(tmp_path / "env/bin" / name) for name in ("one", "other"))
    mounts = mounts_for([one], [one, other])
    assert run(boundary, one.installation.command, mounts) == "one runs\n"
    assert run(boundary, other.installation.command, mounts) == ""
    assert asyncio.run(prove_apart(boundary, Launch(["true"]), [one], [one, other])) == ["other"]
    with pytest.raises(InputError, match="could reach the MCP server other"):
        asyncio.run(prove_apart(boundary, Launch(["true"], mounts={"/opt/agent": tmp_path / "env"}), [], [other]))


def test_program_counts_by_its_code_and_its_requirements_and_not_by_its_place_or_its_neighbours(tmp_path):
    packages, _ = environment(tmp_path / "here", "one", "other"), environment(tmp_path / "there", "one")

    def fingerprint(place="here"):
        return Installation.of([f"{tmp_path}/{place}/bin/one"]).fingerprint()

    seen = [fingerprint()]
    assert fingerprint("there") == seen[0]
    for file, text in (("one/more.py", ""), ("shared-1.dist-info/METADATA", "Name: shared\nVersion: 2\n")):
        (packages / file).write_text(text)
        seen.append(fingerprint())
    assert len(set(seen)) == 3


def test_npm_program_keeps_its_packages(boundary, tmp_path):
    if not shutil.which("node"):
        pytest.skip("Node is not installed")
    files = {
        "@my/tool/package.json": json.dumps({"name": "@my/tool", "dependencies": {"words": "1"}}),
        "@my/tool/bin/run.js": "#!/usr/bin/env node\nconsole.log(require('words'))",
        "words/package.json": '{"name": "words", "version": "1.0.0"}',
        "words/index.js": "module.exports = 'it runs'",
    }
    write_files(tmp_path / "node_modules", {path: text.encode() for path, text in files.items()})
    (tmp_path / "tool").symlink_to("node_modules/@my/tool/bin/run.js")
    found = Installation.of([f"{tmp_path}/tool"])
    assert run(boundary, found.command, found.mounts) == "it runs\n"
    assert found.own == [tmp_path / "node_modules/@my/tool"] and "words@1.0.0" in found.versions


def test_program_of_the_whole_system_is_masked_for_the_other_arms(boundary):
    tool, look = server_of("/usr/bin/tac"), ["sh", "-c", "echo reached | tac"]
    assert run(boundary, look, mounts_for([tool], [tool])) == "reached\n"
    assert "reached" not in run(boundary, look, mounts_for([], [tool]))
    assert asyncio.run(prove_apart(boundary, Launch(["true"]), [], [tool])) == ["tac"]


def test_server_that_comes_with_a_copy_of_the_tasks_package_is_refused(tiny, tmp_path):
    packages = environment(tmp_path / "env", "one")
    check_tasks(server := server_of(tmp_path / "env/bin/one"), load_tasks(tiny))
    shutil.copy(tiny / "repo/src/bills.py", packages)
    with pytest.raises(InputError, match=r"bills\.py, which may hold the answer to split-bill"):
        check_tasks(server, load_tasks(tiny))


@pytest.mark.parametrize("part", ["reference/src/bills.py", "hidden"])
def test_server_whose_mounts_hold_a_checkout_is_refused(tiny, tmp_path, part):
    (code := tmp_path / "code").mkdir()
    (code / "bills.py").write_text("import os\n\nprint('Nothing to do with the task.')\n")
    (server,) = find_servers({"one": McpServer(("cat",), mounts=(str(code),))})
    check_tasks(server, load_tasks(tiny, ["tab-total"]))
    source = tiny / "tasks/tab-total" / part
    shutil.copytree(source, code / "tests") if source.is_dir() else shutil.copy(source, code)
    with pytest.raises(InputError, match="may hold the answer to tab-total"):
        check_tasks(server, load_tasks(tiny, ["tab-total"]))


@pytest.mark.slow
def test_server_is_set_up_and_called_in_docker(cli, tiny, server, without_mlflow, docker_image):
    bench = Bench(cli, tiny, server)
    bench.condition(mcp_servers={"lister": LISTER})
    bench.script = ["lister files"]
    in_docker = ("model.boundary=docker", "sandbox=docker", f"sandbox.base_image={docker_image or 'null'}")
    (row,) = bench.run(*in_docker, conditions="mine")["mine"]
    assert "src/bills.py" in bench.results(row)[0] and row["metrics"]["mcp_calls"] == 1


@pytest.mark.parametrize(
    ("status", "was_needed", "unanswered", "later_calls", "is_death"),
    [
        (1, True, 0, 0, True),
        (0, True, 0, 1, True),
        (-9, True, 1, 0, True),
        (-9, True, 0, 1, True),
        (1, False, 1, 0, True),
        (-15, True, 0, 0, False),
        (143, True, 0, 0, False),
        (1, False, 0, 1, False),
    ],
)
def test_server_that_its_agent_stopped_has_not_died(status, was_needed, unanswered, later_calls, is_death):
    assert Ending("one", status, "", was_needed, set(range(unanswered)), 3).is_death(3 + later_calls) == is_death


@pytest.mark.parametrize(
    ("setup", "commands"),
    [
        ("tool index 'a b'", [["tool", "index", "a b"]]),
        (["tool", "index", "a b"], [["tool", "index", "a b"]]),
        ("tool init && tool index", [["tool", "init"], ["tool", "index"]]),
        (["tool init", "tool index"], [["tool", "init"], ["tool", "index"]]),
        ([["tool", "init"], ["tool", "-j", 2]], [["tool", "init"], ["tool", "-j", "2"]]),
        ("tool dump > index.json", [["sh", "-ec", "tool dump > index.json"]]),
    ],
)
def test_commands_are_read_as_people_write_them(setup, commands):
    given = {"command": "tool serve", "args": ["--port", 0], "env": {"A": 1, "B": True}, "setup": setup}
    server = construct(WithTools, {"mcp_servers": {"tool": given}}, "condition").needs.equipment.servers["tool"]
    assert list(map(list, server.setup)) == commands
    assert (server.command, server.env) == (("tool", "serve", "--port", "0"), {"A": "1", "B": "true"})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_instructions_and_skills_are_the_same_however_they_were_saved(tmp_path, encoding):
    text = SKILL.replace("\n", "\r\n").encode(encoding)
    write_files(tmp_path, {"all/x/SKILL.md": text, "all/x/run.sh": b"#!", "all/x/.DS_Store": b"", "all/README": b""})
    for folder in ("all", "all/x"):
        given = WithTools(instructions=f"{tmp_path}/all/x/SKILL.md", skills=f"{tmp_path}/{folder}").needs.equipment
        assert given.skills == {"pennies/SKILL.md": SKILL.encode(), "pennies/run.sh": b"#!"}
        assert given.instructions == SKILL.strip()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"x/SKILL.md": b"Count cents."}, "must start with a `name:` and a `description:`"),
        ({"x/skill.txt": b""}, "SKILL.md: No such file"),
        ({"SKILLS.md": b""}, "holds no skill"),
    ],
)
def test_skill_that_an_agent_would_pass_over_is_refused(tmp_path, files, message):
    write_files(tmp_path, files)
    with pytest.raises(InputError, match=message):
        WithTools(skills=str(tmp_path))


def test_secret_is_taken_out_of_an_override_and_of_any_depth_of_json():
    given = "+condition.mcp_servers={a:{command:x,env:{API_KEY:'made up',MAX_TOKENS:4000}}}"
    assert concealed_override(given) == given.replace("'made up'", "${oc.env:API_KEY,unset}")
    server = McpServer(("x",), {"API_KEY": (text := 'made\\up "é" key')})
    for _ in range(4):
        assert "made" not in scrubbed(text, [server])
        text = json.dumps(text)


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        ("TOKEN_BUDGET", "100000", False),
        ("SORT_KEY", "relevance", False),
        ("BYPASS", "cache", False),
        ("DB_PASS", "hunter2", True),
        ("GITHUB_TOKEN", "made0up1", True),
        ("SECRET_KEY", "word", True),
    ],
)
def test_a_setting_counts_though_its_name_is_like_a_secrets(name, value, is_secret):
    assert (concealed_env({name: value}) == concealed_env({name: value + value[-1]})) == is_secret
