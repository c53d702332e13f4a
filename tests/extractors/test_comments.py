"""What a node keeps of the text around its definition."""

import pytest

from extractors.c import extract
from extractors.queries import search
from tests.support.graphs import encoded, graph_of, ids, pairs


@pytest.mark.parametrize(
    ("source", "comment"),
    [
        ("x = 1  # beside", "beside"),
        ("#: Above,\n#: in two lines.\nx = 1  # And beside.", "Above, in two lines. And beside."),
        ("x = {  # by name\n    1: 2,\n}", "by name"),
        ("x = 'é # no comment'  # é", "é"),
        ("x = 1\r\n'''A docstring.'''\r\n", "A docstring."),
        ("y = 0\r# old Mac\rx = 1\r", "old Mac"),
        ("x = 1  # type: ignore  # in cents", "in cents"),
        ("# ------\n# Limits\n# ------\nx = 1", "Limits"),
        ("x = '# no comment'", None),
        ("x = 1; y = 2  # about y", None),
        ("# A heading.\n\nx = 1", None),
        ("y = 1  # about y,\n       # and still\nx = 1", None),
        ("y = '''\n# in a string'''\nx = 1", None),
        ("#!/usr/bin/env python\n# -*- coding: utf-8 -*-\nx = 1  # noqa: E501", None),
    ],
)
def test_comment_of_a_variable(source, comment):
    assert graph_of({"m.py": source.encode()})["m.x"].attributes.get("comment") == comment


def test_comment_on_the_first_line_follows_a_byte_order_mark():
    for source in ("x = 1  # note", "# note\nx = 1"):
        assert graph_of({"m.py": source.encode("utf-8-sig")})["m.x"].attributes["comment"] == "note"


def test_unpacked_variable_has_its_own_part_of_the_value():
    graph = graph_of({"m.py": "a, b = 1, 2\nc, d = range(2)\ne, *f = 1, 2, 3"})
    assert [graph[f"m.{name}"].attributes["value"] for name in "abcde"] == [
        "1",
        "2",
        "range(2)[0]",
        "range(2)[1]",
        "...",
    ]


def test_only_a_thorough_search_reads_comments():
    graph = graph_of({"m.py": "x = 1  # the tariff\ndef f():\n    '''Do it.\n\n    At a tariff.'''"})
    assert (search(graph, "tariff"), {node.id for node in search(graph, "tariff", thorough=True)}) == (
        [],
        {"m.x", "m.f"},
    )


@pytest.fixture(scope="module")
def c_graph():
    header = """
        enum mode { SLOW, FAST, // twice the speed,
                                // and loud
            // Only in tests.
            OFF };
        #define PAIR(name) struct name { int a, b; }
        PAIR(point);
        extern int level; /* how loud */
        /* For callers. */
        int run(void);
        int beep(int times);
        """
    source = '#include "a.h"\n/* For maintainers. */\nint run(void) { level = 1; return beep(2); }\n'
    return extract(encoded({"a.h": header, "a.c": source}))


def test_c_comment_at_the_end_of_a_line_is_about_its_last_member(c_graph):
    comments = [c_graph[f"a_h.{name}"].attributes.get("comment") for name in ("SLOW", "FAST")]
    assert comments == [None, "twice the speed, and loud"]


def test_c_function_keeps_its_own_comment_and_its_headers(c_graph):
    assert [c_graph["a.run"].attributes[key] for key in ("doc", "comment")] == ["For maintainers.", "For callers."]


def test_struct_that_a_macro_writes_has_fields_and_no_text(c_graph):
    point = c_graph["a_h.point"].attributes
    assert (point["fields"], point.get("definition")) == (["a: int", "b: int"], None)


def test_what_c_only_declares_has_a_node(c_graph):
    assert ids(c_graph, "declaration") == {"a_h.beep", "a_h.level"}
    assert (pairs(c_graph, "calls"), pairs(c_graph, "manages_state")) == ({"a.run>a_h.beep"}, {"a.run>a_h.level"})
    assert c_graph["a_h.beep"].attributes["signature"] == "(int times) -> int"
    assert [len(search(c_graph, "beep", thorough=thorough)) for thorough in (False, True)] == [0, 1]
