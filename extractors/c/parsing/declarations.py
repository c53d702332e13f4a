"""Check a preprocessed file with libclang, and list what it defines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from clang import cindex

from extractors.c.errors import UnreadableError
from extractors.c.parsing import generics
from extractors.c.parsing.bodies import BodyReader, shape_of
from extractors.c.syntax import Definition, Unit

_RECORDS = {"STRUCT_DECL": "struct", "UNION_DECL": "union"}
# gcc's own headers use these, and clang does not know them.
_GCC_TYPES = {"_Float32": "float", "_Float64": "double", "_Float32x": "double", "_Float64x": "long double"}
_GCC_TYPES["_Float128"] = "long double"


def parse(unit: Unit, standard: str) -> Unit:
    """The unit with its definitions. Code that does not compile is refused, whichever back end is in use."""
    flags = [f"-std={standard}", "-ferror-limit=0", "-w", "-undef", "-nostdinc", "-fno-spell-checking"]
    # Implicit declarations and loose conversions are errors to clang, but gcc builds them.
    flags += ["-Wno-everything", "-fbracket-depth=256"]
    flags += [
        f"-D{name}={type_}" for name, type_ in _GCC_TYPES.items() if not re.search(f"typedef.* {name};", unit.text)
    ]

    def tree(text: bytes) -> Any:
        try:
            return cindex.Index.create().parse("unit.c", flags, [("unit.c", text)])
        except cindex.TranslationUnitLoadError:
            raise UnreadableError("libclang could not parse it") from None

    _refuse_errors(unit, parsed := tree(unit.text.encode()))
    source, parsed = generics.resolved(unit, parsed, tree)
    unit = replace(unit, text=source.decode())
    constants: dict[str, int] = {}
    definitions: list[Definition] = []
    system_types, functions = [], set()
    for cursor in parsed.cursor.get_children():
        if cursor.kind.name == "FUNCTION_DECL":
            functions.add(cursor.spelling)
        if cursor.location.line and unit.origin(cursor.location.line)[0]:
            definitions += _definitions(cursor, BodyReader(unit, source, constants), source)
        elif cursor.kind.name == "TYPEDEF_DECL":
            system_types.append(cursor.spelling)
    return replace(unit, definitions=definitions, constants=constants, functions=functions, system_types=system_types)


def _refuse_errors(unit: Unit, parsed: Any) -> None:
    """Errors in system headers are passed over: those were expanded for another compiler."""
    for problem in parsed.diagnostics:
        if problem.severity >= cindex.Diagnostic.Error:
            line = min(problem.location.line, len(unit.origins))
            if not line:
                raise UnreadableError(problem.spelling)
            if problem.severity == cindex.Diagnostic.Fatal or unit.origin(line)[0]:
                raise UnreadableError(f"{unit.where(line)}: {problem.spelling}"[:300])


def _definitions(cursor: Any, reader: BodyReader, source: bytes) -> Iterator[Definition]:
    kind = cursor.kind.name
    reader.note_types(cursor)
    named = Definition("", cursor.spelling, cursor.extent.start.line, cursor.extent.end.line, types=reader.types)
    is_static = kind in ("FUNCTION_DECL", "VAR_DECL") and cursor.linkage.name == "INTERNAL"
    if kind == "FUNCTION_DECL" and not cursor.is_definition():
        yield replace(named, type="prototype", attributes={"signature": _signature(cursor, source)})
    elif kind == "FUNCTION_DECL":
        compound = next(child for child in cursor.get_children() if child.kind.name == "COMPOUND_STMT")
        body = reader.block(compound.get_children(), compound.extent.start.line)
        parameters = [parameter.spelling for parameter in cursor.get_arguments()]
        attributes = {"signature": _signature(cursor, source), "parameters": parameters, "static": is_static}
        yield replace(named, type="function", attributes=attributes, body=body, locals=reader.locals)
    elif kind == "VAR_DECL":
        initialisation = reader.initialisation(cursor)
        if initialisation or cursor.storage_class.name != "EXTERN":
            attributes = {"annotation": _type_name(cursor.type), "static": is_static}
            if initialisation:
                attributes["value"] = _source_of(cursor, source).partition("=")[2].strip()
            shape = shape_of(cursor.type)
            yield replace(named, type="variable", attributes=attributes, body=initialisation, shape=shape)
        else:
            yield replace(named, type="prototype", attributes={"annotation": _type_name(cursor.type)})
    elif kind == "TYPEDEF_DECL":
        yield replace(named, type="typedef", attributes={"annotation": _type_name(cursor.underlying_typedef_type)})
    elif kind in _RECORDS and cursor.is_definition() and cursor.spelling.isidentifier():
        fields = [f"{one.spelling}: {_type_name(one.type)}" for one in cursor.type.get_fields()]
        attributes = {"spelling": _type_name(cursor.type), "fields": [_nameless(field) for field in fields]}
        yield replace(named, type=_RECORDS[kind], attributes=attributes)
    elif kind == "ENUM_DECL" and cursor.is_definition():
        members = [one for one in cursor.get_children() if one.kind.name == "ENUM_CONSTANT_DECL"]
        if cursor.spelling.isidentifier():
            attributes = {"spelling": _type_name(cursor.type), "members": [one.spelling for one in members]}
            yield replace(named, type="enum", attributes=attributes)
        for one in members:
            line = one.location.line
            yield Definition("enum_value", one.spelling, line, line, {"value": str(one.enum_value)})


def _signature(function: Any, source: bytes) -> str:
    parameters = [_source_of(parameter, source) for parameter in function.get_arguments()]
    if function.type.kind.name == "FUNCTIONPROTO" and function.type.is_function_variadic():
        parameters.append("...")
    return f"({', '.join(parameters) or 'void'}) -> {_type_name(function.result_type)}"


def _source_of(cursor: Any, source: bytes) -> str:
    text = " ".join(source[cursor.extent.start.offset : cursor.extent.end.offset].decode(errors="replace").split())
    return _nameless(text if len(text) <= 400 else text[:397] + "...")


def _type_name(type_: Any) -> str:
    return _nameless(type_.spelling)


def _nameless(text: str) -> str:
    """Undo what expansion did to the spelling, and drop libclang's position of an unnamed type."""
    return re.sub(r"\((?:unnamed|anonymous)[^)]*\)", "{...}", text).replace("_Bool", "bool")
