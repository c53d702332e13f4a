"""Where in a reply the code is: in fences, loose in the prose, or as a bare body."""

from __future__ import annotations

import ast
import re
import textwrap
from contextlib import suppress
from dataclasses import dataclass, replace

from engine.api import Brief
from evaluators.python import names
from evaluators.python.replies.pieces import Broken, Piece, pieces_of
from evaluators.python.source import Path, Source, parse
from evaluators.replies import left_out
from evaluators.replies.asides import is_example, with_leads
from evaluators.replies.fences import Fenced, split_at_fences

_NOT_CODE = frozenset({"bash", "sh", "shell", "console", "output", "json", "yaml", "pycon"})


@dataclass(frozen=True)
class Block:
    pieces: list[Piece | Broken]
    how: str
    closed: bool = True
    """False if the reply ends inside it, as one cut by the token limit does."""
    idle: tuple[Piece, ...] = ()
    """Words and values that parse, and do nothing."""
    is_example: bool = False
    """Whether the reply calls it one."""


def find_blocks(brief: Brief, module: Source, answer: str, *, bare_body: bool) -> tuple[list[Block], list[str]]:
    """The blocks, and what code there is outside them."""
    answer = _opened(answer)
    sections = split_at_fences(answer)
    fenced = [found for found in sections if isinstance(found, Fenced)]
    loose = Fenced(re.sub(r"\A\s*`+(?:python\b)?([^`]+)`+\s*\Z", r"\1", answer), closed=False)
    blocks = [
        replace(_block(found, "fenced"), is_example=is_example(lead, found.text))
        for found, lead in with_leads(sections)
        if found.language not in _NOT_CODE
    ]
    wanted = "|".join(re.escape(symbol.rpartition(".")[2]) for symbol in brief.symbols) or r"\w+"
    defines = re.compile(rf"^[ \t]*(?:(?:async[ \t]+)?def|class)[ \t]+(?:{wanted})\b", re.M).search

    is_fenced = any(defines(found.text) for found in fenced if found.language not in _NOT_CODE)
    if is_fenced or (not defines(loose.text) and any(block.pieces for block in blocks)):
        unread = [left_out(f"It is marked as {one.language}", one.text) for one in fenced if one.language in _NOT_CODE]
        prose = (piece for text in sections if isinstance(text, str) for piece in pieces_of(text))
        code = (piece for piece in prose if (piece.is_code if isinstance(piece, Broken) else not _is_prose(piece)))
        unread += [left_out("It stands outside the fences", piece.at("")) for piece in code]
    else:
        unread = [left_out("It does nothing", piece.at("")) for block in blocks for piece in block.idle]
        blocks = [_block(loose, "unfenced")]
    if bare_body and len(brief.symbols) == 1 and not (is_fenced or defines(loose.text)):
        blocks = _with_bare_body(brief, module, blocks)
    idle = (piece for block in blocks if block.how.startswith("fenced") for piece in block.idle)
    return blocks, [*unread, *(left_out("It does nothing", piece.at("")) for piece in idle)]


def _with_bare_body(brief: Brief, module: Source, blocks: list[Block]) -> list[Block]:
    path = tuple(brief.symbols[0].split("."))
    given = {
        name for block in blocks for one in block.pieces if isinstance(one, Piece) for name in names.bound(one.node)
    }
    if not module.find(path) and path[-1] not in given:
        module = _stub_in(brief.prompt, path)
    function = module.find(path)
    if not isinstance(function, names.FUNCTIONS):
        return blocks
    quoted = [all(isinstance(p, Piece) and _is_within(p.node, function) for p in block.pieces) for block in blocks]
    for number in sorted(range(len(blocks)), key=lambda number: (quoted[number], -number)):
        if whole := _under_signature(brief, module, blocks[number]):
            return [*blocks[:number], whole, *blocks[number + 1 :]]
    return blocks


def _stub_in(prompt: str, path: Path) -> Source:
    """A module with an empty function, whose parameters are those of the longest signature that a prompt gives it."""
    stubs = []
    for start in re.finditer(rf"(async )?(?:def )?\b({re.escape(path[-1])}\()", prompt):
        rest = prompt[start.start(2) :][:2000]
        for end in re.finditer(r"\)", rest):
            with suppress(SyntaxError):
                stubs.append(parse(f"{start[1] or ''}def {rest[: end.end()]}: pass").body[0])
                break
    functions = [stub for stub in stubs if isinstance(stub, names.FUNCTIONS)]
    if not functions:
        return Source("")
    function = max(functions, key=lambda stub: len(ast.unparse(stub)))
    parameters = [part for part in ast.walk(function.args) if isinstance(part, ast.arg)]
    for parameter in parameters:
        parameter.annotation = None  # The module may not have its names.
    if path[:-1] and not (parameters and parameters[0].arg in ("self", "cls")):
        function.args.args.insert(0, ast.arg("self"))
    classes = "".join(f"{'    ' * depth}class {name}:\n" for depth, name in enumerate(path[:-1]))
    return Source(classes + textwrap.indent(ast.unparse(function), "    " * len(path[:-1])))


def _is_within(node: ast.stmt, function: ast.stmt) -> bool:
    own = names.fingerprint(node)
    return any(type(other) is type(node) and names.fingerprint(other) == own for other in ast.walk(function))


def _opened(answer: str) -> str:
    """A reply that carries on from a prompt's open fence has only the closing one."""
    fences = list(re.finditer(r"^```.*", answer, re.M))
    if len(fences) % 2 and fences[0][0].strip() == "```":
        pieces = pieces_of(answer[: fences[0].start()])
        if all(isinstance(piece, Piece) for piece in pieces) and not all(map(_is_prose, pieces)):
            return f"```python\n{answer}"
    return answer


def _block(found: Fenced, how: str) -> Block:
    pieces = pieces_of(found.text.rstrip() if how == "fenced" else found.text)
    if not found.closed and pieces and isinstance(last := pieces[-1], Broken) and len(last.names) > 2:
        # A class that is cut off in a late method still has its earlier ones.
        cut = list(re.finditer(r"(\n[ \t]+@.*)*\n[ \t]+(async )?def ", last.text))
        whole = pieces_of(last.text[: cut[-1].start()]) if cut else []
        if whole and all(isinstance(piece, Piece) for piece in whole):
            pieces[-1:] = [*whole, Broken(last.text[cut[-1].start() + 1 :], last.error)]
    idle = tuple(piece for piece in pieces if isinstance(piece, Piece) and _is_prose(piece))
    return Block([piece for piece in pieces if not _is_prose(piece)], how, found.closed, idle)


def _is_prose(piece: Piece | Broken) -> bool:
    """Words that happen to parse: `Sure`, `Note: done`, `Yes, it is fine`."""
    if isinstance(piece, Broken):
        return False
    if isinstance(piece.node, ast.AnnAssign):
        return piece.node.value is None
    acts = (ast.Call, ast.Yield, ast.YieldFrom, ast.Await, ast.NamedExpr)
    return isinstance(piece.node, ast.Expr) and not any(isinstance(part, acts) for part in ast.walk(piece.node))


def _under_signature(brief: Brief, module: Source, block: Block) -> Block | None:
    """If a block is the body of the one function asked for, the whole function."""
    path = tuple(brief.symbols[0].split("."))
    module = module.opened(path)
    function = module.find(path)
    assert isinstance(function, names.FUNCTIONS)
    parameters = {part.arg for part in ast.walk(function.args) if isinstance(part, ast.arg)}
    indented = block.how == "fenced" or bool(block.pieces and block.pieces[0].indent)
    signs = [piece for piece in block.pieces if _is_of_a_body(piece, parameters, path[-1], indented)]
    if not signs:
        return None
    depth = len(signs[0].indent)
    level = [piece for piece in block.pieces if len(piece.indent) >= depth]
    if not depth:
        is_fenced = block.how == "fenced"
        code = [
            n
            for n, piece in enumerate(level)
            if isinstance(piece, Piece) or piece.names or (is_fenced and piece.is_code) or piece in signs
        ]
        acting = [n for n in code if not isinstance(getattr(level[n], "node", None), names.DEFINITIONS)]
        level = level[code[0] : acting[-1] + 1]

    header = module.lines[module.start(function)[0] : module.start(function.body[0])[0]]
    indent = module.indent(function.body[0])
    docstring = [module.text_of(function.body[0])] if ast.get_docstring(function) is not None else []
    body = [piece.at(indent + " " * (len(piece.indent) - depth) * isinstance(piece, Broken)) for piece in level]
    text = "\n".join([*header, *docstring, *body])
    if path[:-1]:
        text = "\n".join([*(f"{' ' * n}class {name}:" for n, name in enumerate(path[:-1])), text])
    taken = set(map(id, level))
    others = [piece for piece in block.pieces if id(piece) not in taken]
    whole = pieces_of(text)
    if strays := _strays(block, level):
        written = "\n".join([*header, *(indent + piece.at(piece.indent) for piece in block.pieces)])
        whole, others = [Broken(written, misplaced(strays[0]))], []
    return Block([*whole, *others], f"{block.how}, bare_body", block.closed, block.idle)


def _strays(block: Block, body: list[Piece | Broken]) -> list[Piece | Broken]:
    """Statements that belong to a body, and are indented less than it is. Without them it would mean something else."""
    own = set(map(id, body))
    places = [n for n, piece in enumerate(block.pieces) if id(piece) in own]
    return [
        piece
        for n, piece in enumerate(block.pieces)
        if id(piece) not in own and isinstance(piece, Piece)
        if not isinstance(piece.node, (*names.DEFINITIONS, *names.IMPORTS))
        if places[0] < n < places[-1] or (n == places[-1] + 1 and leaves_function(piece.node))
    ]


def leaves_function(node: ast.stmt) -> bool:
    return any(isinstance(part, ast.Return | ast.Yield | ast.YieldFrom) for part in names.run_at_once(node))


def misplaced(piece: Piece | Broken) -> SyntaxError:
    error = SyntaxError("this line of the function is not indented as the others are")
    error.text = piece.at("").partition("\n")[0]
    return error


def _is_of_a_body(piece: Piece | Broken, parameters: set[str], function: str, indented: bool) -> bool:
    if isinstance(piece, Broken):
        return bool(re.match(r"\s*(return|yield)\b" if indented else r"\s+(return|yield)\b", piece.text))
    node = piece.node
    if isinstance(node, (*names.DEFINITIONS, *names.IMPORTS)):
        return False
    if any(isinstance(part, ast.Return | ast.Yield | ast.YieldFrom | ast.Raise) for part in names.run_at_once(node)):
        return True
    uses_parameters = bool(parameters & names.used_at_once(node))
    return (uses_parameters or bool(piece.indent and indented)) and function not in names.called_at_once(node)
