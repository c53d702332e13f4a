"""The rules that choose edges among the functions that inference reaches."""

from tests.support.graphs import graph_of

BASE = "class Base:\n    def run(self): self.step()\n    def step(self): pass\n"


def subclasses(count, body="def step(self): pass"):
    return "".join(f"class Sub{n}(Base):\n    {body}\n" for n in range(count))


def instances(count):
    return ", ".join(f"Sub{n}()" for n in range(count))


def callees(files, caller):
    graph = graph_of(files if isinstance(files, dict) else {"m.py": files})
    return {edge.target.removeprefix("m.") for edge in graph.outgoing(caller, "calls")}


def steps(count):
    return {"Base.step", *(f"Sub{n}.step" for n in range(count))}


def test_a_method_with_many_overrides_stands_for_them():
    use = "def use(thing: Base): thing.step()"
    assert callees(BASE + subclasses(8) + use, "m.use") == steps(8)
    assert callees(BASE + subclasses(9) + use, "m.use") == {"Base.step"}


def test_a_call_on_self_links_every_override():
    assert callees(BASE + subclasses(9), "m.Base.run") == steps(9)


def test_overrides_in_tests_do_not_crowd_out_the_projects_own():
    files = {
        "m.py": BASE + subclasses(2) + "def use(thing: Base): thing.step()",
        "test_m.py": "from m import Base\n" + subclasses(9),
    }
    assert callees(files, "m.use") == steps(2)


def test_a_full_variable_is_taken_for_its_commonest_family():
    def program(count):
        stray = "class Stray:\n    def step(self): pass\n"
        use = f"def use():\n    for thing in [Stray(), {instances(count)}]: thing.step()"
        return BASE + stray + subclasses(count, "pass") + use

    assert callees(program(20), "m.use") == {"Base.step", "Stray.step"}
    assert callees(program(40), "m.use") == {"Base.step"}


def test_in_a_full_variable_a_method_stands_for_its_many_overrides():
    def program(count):
        return BASE + subclasses(count) + f"def use():\n    for thing in [Base(), {instances(count)}]: thing.step()"

    assert callees(program(20), "m.use") == steps(20)
    assert callees(program(40), "m.use") == {"Base.step"}


def test_a_back_end_calls_its_own_classes_and_not_those_of_its_rival():
    back_end = """
        from base.parts import Editor, Reader
        class OwnReader(Reader):
            def read(self): pass
        class OwnEditor(Editor):
            def edit(self, reader: Reader): reader.read()
    """
    base = """
        class Reader:
            def read(self): pass
        class Editor:
            def check(self, reader: Reader): reader.read()
    """
    files = {"base/parts.py": base, "east/parts.py": back_end, "west/parts.py": back_end}
    own = {"base.parts.Reader.read", "east.parts.OwnReader.read"}
    assert callees(files, "east.parts.OwnEditor.edit") == own
    assert callees(files, "base.parts.Editor.check") == {*own, "west.parts.OwnReader.read"}


def test_a_truth_test_links_several_methods_only_for_instances_of_known_classes():
    program = (
        "class Base:\n    def __bool__(self): pass\n"
        + subclasses(3, "def __bool__(self): pass")
        + f"def unsure(thing: Base): not thing\ndef sure(): [not thing for thing in [{instances(3)}]]"
    )
    assert callees(program, "m.unsure") == set()
    assert callees(program, "m.sure") == {f"Sub{n}.__bool__" for n in range(3)}


def test_syntax_links_nothing_on_two_families_of_which_one_is_open():
    program = (
        "class Base:\n    def __len__(self): pass\nclass Other:\n    def __len__(self): pass\n"
        + subclasses(1, "pass")
        + "def mixed(thing: Base | Other): len(thing)\ndef alone(thing: Base): len(thing)"
    )
    assert callees(program, "m.mixed") == set()
    assert callees(program, "m.alone") == {"Base.__len__"}


def test_of_many_handlers_a_coroutine_calls_the_coroutines_and_a_function_the_others():
    plain, waiting = [f"plain{n}" for n in range(5)], [f"waiting{n}" for n in range(5)]
    program = "\n".join(
        [
            *(f"def {name}(): return 1" for name in plain),
            *(f"async def {name}(): return 1" for name in waiting),
            f"handlers = [{', '.join(plain + waiting)}]",
            "def send(): [handle() for handle in handlers]",
            "async def send_later(): [await handle() for handle in handlers]",
        ]
    )
    assert callees(program, "m.send") == set(plain)
    assert callees(program, "m.send_later") == set(waiting)


def test_a_table_of_wrapped_functions_is_called_through_the_wrapper_alone():
    program = """
        import functools
        def logged(f):
            @functools.wraps(f)
            def wrapper(): return f()
            return wrapper
        @logged
        def one(): pass
        @logged
        def two(): pass
        def use(n): [one, two][n]()
    """
    assert callees(program, "m.use") == {"logged.wrapper"}
    assert callees(program, "m.logged.wrapper") == {"one", "two"}
