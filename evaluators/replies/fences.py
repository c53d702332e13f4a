"""The fences that mark code in a reply. One inside a string, a comment or an edit marks nothing."""

from __future__ import annotations

import html
import re
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass

from evaluators.replies.formats import HUNK, marked_end

_OPENING = re.compile(r"(?P<prose>)(?P<indent>[ \t]*)(?P<fence>```+|~~~+)[ \t]*(?P<info>[^`]*)")
_OPENING_AFTER_PROSE = re.compile(
    r"(?P<prose>(?:[^`]|`[^`]+`)+?)(?P<indent>)(?P<fence>```+)(?P<info>[A-Za-z][\w+#-]*|(?<=: ```))\s*"
)
_MARK = re.compile(r"""\"\"\"|'''|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|#.*|(?<!\S)/\*""")
_REST_OF = {
    '"""': re.compile(r'(?:\\.|(?!""").)*+"""'),
    "'''": re.compile(r"(?:\\.|(?!''').)*+'''"),
    "/*": re.compile(r".*?\*/"),
}
_STRING_IN_CODE = re.compile(r"""(?:^|[=(,+]|\breturn)\s*[A-Za-z]{0,2}(?:\"\"\"|''')|^\s*/\*""")
_WRAPPED = re.compile(
    r"^(?P<pre><pre>\s*)?<code(?: [^<>\n]*)?>(?P<tagged>(?:(?!</?code\b)[\s\S])*+)</code>(?:\s*</pre>)?[ \t]*$"
    r"|^(?P<quoted>> ?```.*(?:\n>.*)+)",
    re.M,
)


@dataclass(frozen=True)
class Fenced:
    text: str
    info: str = ""
    """What follows the opening fence: a language, perhaps with a file's name."""
    closed: bool = True
    fence: str = "```"

    @property
    def language(self) -> str:
        found = re.match(r"[\w+#-]*+(?![./\\])", self.info)
        return found[0].lower() if found else ""

    def __str__(self) -> str:
        return f"{self.fence}{self.language}\n{self.text}" + f"\n{self.fence}" * self.closed


def split_at_fences(text: str) -> list[Fenced | str]:
    """The blocks of a text, and what stands between them."""
    return _Scanner(text.split("\n")).split()


def with_plain_fences(text: str) -> tuple[str, str]:
    """The text with fences for HTML's code tags and for quoted fences, and the text without those blocks."""

    def plain(found: re.Match[str]) -> str:
        if found["quoted"]:
            return re.sub(r"(?m)^> ?", "", found["quoted"])
        code = found["tagged"].strip("\n")
        is_escaped = found["pre"] and not re.search(r"<|&(?!#?\w+;)", code)
        return f"```\n{html.unescape(code) if is_escaped else code}\n```" if "\n" in code else found[0]

    return _WRAPPED.sub(plain, text), _WRAPPED.sub("", text)


def open_quote(line: str, quote: str) -> str:
    """What opened the string or comment that runs on after a line, given the one that runs into it."""
    at = 0
    while found := _REST_OF[quote].match(line, at) if quote else _MARK.search(line, at):
        at, quote = found.end(), found[0] if found[0] in _REST_OF and not quote else ""
    return quote


class _Scanner:
    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.fences: defaultdict[str, list[int]] = defaultdict(list)
        """The lines that start with a fence, by their indentation."""
        for n, line in enumerate(lines):
            if found := _OPENING.fullmatch(line):
                self.fences[found["indent"]].append(n)

    def split(self) -> list[Fenced | str]:
        lines, found, start, n = self.lines, list[Fenced | str](), 0, 0
        in_diff = False
        while n < len(lines):
            line = lines[n]
            in_diff = bool(HUNK.match(line)) or (in_diff and line[:1] in " +-\\")
            opening = _OPENING.fullmatch(line) or ("```" in line and _OPENING_AFTER_PROSE.fullmatch(line))
            if in_diff or not opening or re.fullmatch(r"~{5,}\s*", line):
                n = n + 1 if in_diff else marked_end(lines, n) or self._after_string(n)
                continue
            found.append("\n".join([*lines[start:n], opening["prose"]]))
            block, start = self._block(n + 1, opening)
            found.append(block)
            n = start
        return [*found, "\n".join(lines[start:])]

    def _after_string(self, n: int) -> int:
        """The next line, or the one after a string that a line of unfenced code opens."""
        quote = open_quote(self.lines[n], "") if _STRING_IN_CODE.search(self.lines[n]) else ""
        for end in range(n + 1, len(self.lines)) if quote else ():
            if not (quote := open_quote(self.lines[end], quote)):
                return end + 1
        return n + 1

    def _block(self, start: int, opening: re.Match[str]) -> tuple[Fenced, int]:
        indent, fence = opening["indent"], opening["fence"]
        end = self._end(start, opening)
        body, closed = self.lines[start:end], end < len(self.lines) and self.lines[end].rstrip().endswith(fence)
        if closed and (last := self.lines[end].rstrip().rstrip(fence[0])).strip():
            body.append(last)
        if all(line.startswith(indent) for line in body if line.strip()):
            body = [line.removeprefix(indent) for line in body]
        return Fenced("\n".join(body).rstrip("\n"), opening["info"].strip(), closed, fence), end + closed

    def _end(self, n: int, opening: re.Match[str]) -> int:
        """The line that closes a block, or that opens the next one."""
        lines, indent, fence = self.lines, opening["indent"], opening["fence"]
        is_diff, quote, fences_in_string, passed = opening["info"].startswith(("diff", "patch")), "", 0, 0
        while n < len(lines):
            if not quote and (end := marked_end(lines, n)) > n + 1:
                n = end - 1
            line = lines[n].rstrip()
            opens_another = bool(re.fullmatch(rf"{indent}{fence}[A-Za-z][^`]*", line))
            if opens_another or line.endswith(fence):
                at_margin = len(line.rstrip(fence[0])) <= len(indent) and not line.rstrip(fence[0]).strip()
                if not quote and (opens_another or at_margin or not self._closes_later(n, indent)):
                    return n
                if quote and opens_another and fences_in_string % 2:
                    break  # The string is a draft's, which never closed it.
                if quote:
                    passed, fences_in_string = passed or n, fences_in_string + 1
            is_diff = is_diff or (not quote and bool(HUNK.match(line.removeprefix(indent))))
            quote = "" if is_diff else open_quote(line, quote)
            fences_in_string *= bool(quote)
            n += 1
        return passed if quote and passed else n

    def _closes_later(self, n: int, indent: str) -> bool:
        fences = self.fences[indent]
        following = bisect_right(fences, n)
        return (len(fences) - following) % 2 == 1 and not self.lines[fences[following]].strip().strip("`~")
