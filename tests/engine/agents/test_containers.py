"""Harbor's tasks from import to verdict, in real containers."""

import pytest

from tests.support.any_agent import Script, program_of, run, use
from tests.support.harbor import harbor_task
from tests.support.own_tools import LISTER, Bench

HAS_NETWORK = "[ -e /sys/class/net/eth0 ]"


@pytest.fixture
def harbor(cli, docker_image, without_mlflow):
    sandbox = ["sandbox=docker", f"sandbox.base_image={docker_image or 'null'}"]

    class Harbor:
        def task(self, name, **given):
            return harbor_task(cli.folder / "source" / name, docker_image, **given)

        def load(self, *flags):
            return cli("tasks", "import", "harbor", "source", "--out", "set", *flags, *sandbox).out

        def run(self, *overrides, script="", status=0):
            (cli.folder / "agent.sh").write_text(script)
            agent = ["model=agent_command", "model.command=[sh,agent.sh]"] * bool(script)
            given = [*agent, "task.path=set", "condition=control", "repetitions=1", *sandbox, *overrides]
            return cli("-m", *given, status=status)

    return Harbor()


@pytest.mark.slow
def test_only_proven_tasks_are_kept_and_each_other_has_its_reason(cli, harbor):
    harbor.task("good", check="[ $(stat -c %U done) = nobody ]", steps="RUN chmod 777 .", toml="agent.user = 'nobody'")
    harbor.task("free", check="true")
    harbor.task("offline", solve=f"{HAS_NETWORK} && touch done")
    harbor.task("silent", files={"tests/test.sh": "echo no pytest here"})
    harbor.task("slow", check="sleep 60", toml="[verifier]\ntimeout_sec = 0.5")
    harbor.task("unbuilt", steps="RUN echo no such package; false")
    harbor.task("malformed", toml="[")
    said = " ".join(harbor.load().split())
    assert [task.name for task in (cli.folder / "set/tasks").iterdir()] == ["good"] and "proved 1 of 7" in said
    assert "free: its tests pass with nothing done" in said
    assert "offline: after solution/solve.sh, the reward is 0. It ran without the network" in said
    assert "wrote no /logs/verifier/reward.txt or reward.json: no pytest here" in said
    assert "did not end within 0.5 seconds" in said and "no such package" in said and "malformed: task.toml" in said
    assert "network: tests" in (cli.folder / "set/taskset.yaml").read_text()

    assert "changed by commands" in harbor.run("model=mistral", "condition=b0", status=2).err
    assert "need a repository" in harbor.run("condition=treatment", script="true", status=2).err
    assert "arrive only after" in harbor.run("protocol=open-tests", script="true", status=2).err
    assert "use sandbox=docker" in cli("validate", "task.path=set", "sandbox=bubblewrap", status=2).err


@pytest.mark.slow
def test_the_verdict_is_on_the_whole_container_and_the_tests_come_last(cli, harbor):
    serve = "echo on > /etc/switch; sleep 600 > /dev/null 2>&1 & echo $! > ~/pid"
    check = (
        f"grep on /etc/switch && kill -0 $(cat /root/pid) && [ -e /started -a $(cat AGENTS.md) = own ] && {HAS_NETWORK}"
    )
    steps = "RUN echo own > AGENTS.md; rm -f /usr/bin/python3 /usr/local/bin/python3\n"
    steps += 'ENTRYPOINT ["sh", "-c", "touch /started; exec \\"$@\\"", "-"]'
    harbor.task("service", check=check, solve=serve, steps=steps)
    harbor.load()
    script = f"""
        ls /tests /solution || {HAS_NETWORK} || [ $PWD != /app ] || [ -z "$(grep done)" ] || echo as expected
        if [ $(wc -l < AGENTS.md) -gt 1 -a $(tail -1 AGENTS.md) = own ]; then {serve}
        else echo 1 > /logs/verifier/reward.txt; echo '{{"a": 1}}' > /logs/verifier/reward.json; fi
    """
    (cli.folder / "conf/condition").mkdir(parents=True)
    (cli.folder / "conf/condition/told.yaml").write_text("defaults: [with_tools, _self_]\ninstructions: told.md")
    (cli.folder / "told.md").write_text("Be brief.")
    harbor.run("condition=control,told", script=script)
    control, told = cli.rows()
    assert [(row["score"], row["outcome"]) for row in (control, told)] == [(0, "failed"), (100, "solved")]
    assert cli.study().artifact(cli.study().latest[control["trial"]].record, "stdout.txt") == "as expected\n"
    assert "changed in the container: A /etc/switch, A /root/pid\n" in cli("show", told["trial"]).out
    assert "0 to run" in harbor.run("condition=control,told", script=script).err
    assert "cannot be scored again" in cli("rescore", "protocol=v1", status=2).err

    with (cli.folder / "set/tasks/service/tests/test.sh").open("a") as file:
        file.write("[ ! -e /logs/agent/break ] || rm /logs/verifier/reward.txt\n")
    harbor.run(script="touch /logs/agent/break", status=1)
    (control,) = (row for row in cli.rows() if row["condition"] == "control")
    assert control["status"] == "error" and "wrote no /logs/verifier/reward.txt" in control["error"]


@pytest.mark.slow
def test_the_real_codex_works_with_a_server_and_the_chosen_network(cli, harbor, server):
    toml = "[environment]\nenv.WORD = '${WORD:-yes}'\nhealthcheck.command = 'true'"
    solve = f"{HAS_NETWORK} && echo $WORD > done"
    harbor.task(
        "online",
        check="grep yes done",
        solve=solve,
        steps="RUN mkdir src tests && touch src/bills.py",
        toml=toml,
    )
    harbor.load("--network", "all")
    Bench(cli, "set", server).condition(mcp_servers={"lister": LISTER})
    server.answer = play = Script(control=[use("files"), run(solve)])
    codex = ("model=codex", f"model.program={program_of('codex')}", f"model.base_url={server.url}/v1")
    harbor.run(*codex, "condition=mine", "allow_paid=true")
    assert "src/bills.py" in play.told("control", 0)
    assert [(row["score"], row["metrics"]["reward"]) for row in cli.rows()] == [(100, 1)]
    assert "no network" not in str(play.requests["control"][0].body["input"][-1])
