"""YAML as people type it."""

import pytest

from engine.api import InputError
from engine.reading import read_yaml
from engine.tasks.loading import load_tasks


@pytest.fixture
def read(tmp_path, caplog):
    def run(text):
        (tmp_path / "task.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_yaml(tmp_path / "task.yaml"), caplog.text

    return run


@pytest.mark.parametrize(
    ("text", "value", "line", "lost"),
    [
        ("prompt: Fix bug #12 in total\n", "Fix bug", 1, "#12 in total"),
        ("prompt: Count the # of guests", "Count the", 1, "# of guests"),
        ("prompt: Répare « total »,\r\n  voir #12\r\n", "Répare « total », voir", 2, "#12"),
        ("prompt: Fix the bug of\n\n  #12 in total\ntype: repair\n", "Fix the bug of", 3, "#12 in total"),
        ("prompt: #12 says that\n  totals are wrong\n", "totals are wrong", 1, "#12 says that"),
        ("reason: The fault of #12\n", "The fault of", 1, "#12"),
    ],
)
def test_text_that_a_comment_cuts_is_read_as_yaml_says_with_a_warning(read, text, value, line, lost):
    values, warnings = read(text)
    assert next(iter(values.values())) == value
    assert f"task.yaml: line {line}: YAML takes {lost!r} for a comment" in warnings


@pytest.mark.parametrize(
    "text",
    [
        "prompt: |\n  Fix bug #12\n  # and more\n",
        "prompt: 'Fix bug #12'  # a remark\n",
        "prompt: Port it from C# (see issue#12)\n# a remark\ntype: repair  #another\n",
        "name: My own tasks  # a remark\n",
        "# only a remark\n",
    ],
)
def test_remark_or_quoted_sign_gives_no_warning(read, text):
    assert not read(text)[1]


def test_task_with_a_cut_prompt_loads_as_if_it_ended_there(tiny, caplog):
    file = tiny / "tasks/tab-total/task.yaml"
    head = file.read_text().partition("prompt:")[0]
    file.write_text(f"{head}prompt: Fix Tab.total, see\n")
    whole = load_tasks(tiny)
    file.write_text(f"{head}prompt: Fix Tab.total, see #12\n")
    assert load_tasks(tiny) == whole
    assert [(record.name, record.levelname) for record in caplog.records] == [("graphlift", "WARNING")]


def test_file_in_a_code_page_is_refused_with_the_line(read):
    with pytest.raises(InputError, match="line 2 is not UTF-8"):
        read("type: repair\nprompt: Почини\n".encode("cp1251"))
