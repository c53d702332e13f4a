"""`analyze` on tables as people save them; `power`; and the warning of `plan`."""

import json

import pytest

from tests.support.studies import ERROR, one_each, write_study

ROWS = [("m", "b0", f"t{n}", 10.5) for n in range(3)] + [("m", "kg", f"t{n}", 20.5 + 10 * n) for n in range(3)]
PLAIN = "model,condition,task,score\n" + "".join(",".join(map(str, row)) + "\n" for row in ROWS)
SEMICOLONS = PLAIN.replace(",", ";").replace(".", ",")


@pytest.fixture
def analyze(cli):
    def run(text, *arguments, status=0):
        (cli.folder / "table.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        result = cli("analyze", "table.csv", "--json", *arguments, status=status)
        return result.err if status else json.loads(result.out)

    return run


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.replace(",", "\t").encode("utf-16"),
        "\ufeffResults, März;;;\r\n;;;\r\n" + SEMICOLONS.replace("\n", "\r\n;;;\r\n"),
        ("sep=;\nRésultats\n" + SEMICOLONS.replace(",5", ",5\xa0%")).encode("cp1252"),
        PLAIN.replace("model,condition,task,score", " Model,CONDITION,Task ,Score (%)").replace("b0,t1", "B0,T1."),
        "".join(json.dumps(dict(zip(["model", "condition", "task", "score"], r, strict=True))) + "\n" for r in ROWS),
    ],
)
def test_every_spelling_of_a_table_gives_the_same_result(analyze, text):
    (found,) = analyze(text, "--baseline", "B0")["comparisons"]
    expected = {"model": "m", "baseline": "b0", "treatment": "kg", "n_tasks": 3, "difference": 20, "p": 0.25}
    assert found.items() >= expected.items()
    assert (found["ci_low"], found["ci_high"]) == pytest.approx((-4.8414, 44.8414), abs=1e-4)


def test_empty_score_is_reported_and_bounded(analyze):
    result = analyze(PLAIN.replace("40.5", ""))
    assert "line 7" in result["warnings"][0]
    (found,) = result["comparisons"]
    assert (found["n_tasks"], found["bound_low"], found["bound_high"]) == pytest.approx((2, 6.5, 119.5 / 3))


def test_protocols_are_never_pooled(analyze):
    lines = PLAIN.splitlines()
    text = "\n".join([f"{lines[0]},protocol", *(f"{line},{name}" for name in ("v1", "v2") for line in lines[1:])])
    found = [(one["protocol"], one["n_tasks"], one["p_holm"]) for one in analyze(text)["comparisons"]]
    assert found == [("v1", 3, 0.25), ("v2", 3, 0.25)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no column 'model'"),
        (PLAIN.replace("40.5", "40,5"), "line 7 has more cells"),
        (PLAIN.replace("40.5", "lots"), "line 7: the score 'lots' is not a number"),
        (PLAIN.replace("40.5", "405"), "not from 0 to 100"),
        (PLAIN.replace("m,b0,t1", 'm,b0,"t1'), "quote that is not closed"),
        (PLAIN + "Total,,,60\n", "line 8 has no condition"),
        (PLAIN.replace("b0", "base"), "name the baseline"),
        ('[{"model": "m"}]', "JSON array"),
        (b"PK\x03\x04", "save the sheet as CSV"),
    ],
)
def test_unusable_table_is_refused_with_the_cause(analyze, text, message):
    assert message in analyze(text, status=2)


@pytest.mark.parametrize("form", ["jsonl", "csv"])
def test_export_can_be_analyzed(cli, analyze, form):
    write_study(cli.folder / "mlruns", {("m", "b0"): one_each(0, 0, 50), ("m", "kg"): one_each(100, 50, ERROR)})
    (found,) = analyze(cli("export", "--format", form).out)["comparisons"]
    assert (found["difference"], found["missing"]) == (75, 1)


def test_power_from_assumptions_and_from_a_pilot(cli):
    assert "34" in cli("power", "--effect", 10, "--sd-task", 20, "--sd-trial", 0).out.split()
    assert "holds no pilot" in cli("power", status=2).err
    write_study(cli.folder / "mlruns", {("m", "b0"): one_each(0, 0, 0), ("m", "kg"): one_each(0, 20, 40)})
    assert "34" in cli("power", "--effect", 10).out.split()


def test_plan_warns_only_when_significance_is_out_of_reach(cli):
    sweep = ["model=openai_compatible", "model.name=m", "model.base_url=http://127.0.0.1:9/v1", "condition=b0,kg"]
    assert "significance" not in cli("plan", *sweep).err
    assert "Use at least 6 tasks" in cli("plan", *sweep, "task.only=[comp-update-timestamp]").err


def test_table_has_a_report_with_the_same_figures(cli):
    (cli.folder / "table.csv").write_text(PLAIN.replace("40.5", ""))
    said = cli("report", "table.csv", "--out", "out").out
    assert "+15.0 points" in said and "between +6.5 and +39.8" in said and "counted as missing: line 7" in said
    assert (cli.folder / "out/report.html").exists()
    assert "is read as a table" in cli("report", "table.csv", "--scorer", "a", status=2).err


def test_tables_report_has_its_costs_margin_and_repositories(cli):
    rows = [
        f"m,{arm},t{n},50,{usd * (1 + n)},{100 + n},r{n % 2}" for arm, usd in (("b0", 2), ("kg", 1)) for n in range(9)
    ]
    (cli.folder / "table.csv").write_text("\n".join(["model,condition,task,score,cost_usd,tokens,repo", *rows]))
    assert "within 60 points, and 50% cheaper" in cli("report", "table.csv", "--margin", 60).out
    assert "Differences by repository" in (cli.folder / "report/report.md").read_text()


def test_headline_of_several_comparisons_says_which_arm_spends_more(cli):
    prices = {"b0": 20, "bm25": 10, "kg": 30, "kg_source": 40}
    rows = [f"m,{arm},t{n},50,{usd + n % 3 - 1}" for arm, usd in prices.items() for n in range(9)]
    (cli.folder / "table.csv").write_text("\n".join(["model,condition,task,score,cost_usd", *rows]))
    said = " ".join(cli("report", "table.csv", "--baseline", "b0").out.split())
    assert "; the first arm is cheaper in 1 (by 50%) and is more expensive in 2 (by 50% and 100%)." in said
