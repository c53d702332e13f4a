"""A reply without its reasoning, and without the tokens of a chat template that the server let through."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

_NAMES = r"(?:seed:|mm:)?(?:think|thinking|thought|reasoning)"
_CHANNEL = r"(?:<\|end\|>\s*)?(?:<\|start\|>assistant)?<\|channel\|>"
_MESSAGE = r" ?(?:<\|constrain\|>)?[\w +#-]{0,40}<\|message\|>"
_OPENS = (
    rf"(?i:<{_NAMES}>)|\[THINK\]|◁think▷|<\|begin_of_thought\|>|<\|START_THINKING\|>|<\|channel>thought"
    rf"|{_CHANNEL}analysis{_MESSAGE}|<\|inner_prefix\|>"
)
_CLOSES = (
    rf"(?i:</{_NAMES}>)|\[/THINK\]|◁/think▷|<\|end_of_thought\|>|<\|END_THINKING\|>|<channel\|>"
    rf"|{_CHANNEL}(?:final|commentary){_MESSAGE}|assistantfinal|\[BEGIN FINAL RESPONSE\]|<\|inner_suffix\|>"
)
_IN_WORDS = re.compile(r"\A\s*Here(?: is|'s) my thought process:.*?Here(?: is|'s) my response:", re.S)
_ENDS = (
    r"</s>|<eos>|<EOT>|<end_of_turn>|<turn\|>|<seed:eos>|\[EOS\]|\[EOT\]|\[e~\[|\[\|endofturn\|\]"
    r"|<\|(?:im_end|endoftext|end_of_text|end_of_turn|eot_id|eom_id|eot|EOT|end|return|user|END_OF_TURN_TOKEN)\|>"
    r"|<\|(?:assistant_end|flush|file_separator|file_sep|fim_pad)\|>|<\|im_start\|>user|<\uff5cend▁of▁sentence\uff5c>"
)
_WRAPS = (
    r"</?(?:answer|response)>|<\|(?:begin|end)_of_(?:solution|box)\|>|<\|(?:START|END)_RESPONSE\|>"
    r"|\[END FINAL RESPONSE\]"
)
_TOKEN = re.compile(rf"(?P<opens>{_OPENS})|(?P<closes>{_CLOSES})|(?P<ends>{_ENDS})|(?P<wraps>{_WRAPS})")
_NOTHING_MORE = re.compile(rf"(?:\s|```+|{_ENDS}|{_WRAPS})*+\Z")
_LINE_ENDS = re.compile(r"[ \t]*(?:\n|\Z|```|<[|\uff5cs/])")
_NEXT_TURN = re.compile(r"[ \t]*\n\s*(?:<s> ?)?\[INST\]")
_SPAN = re.compile(r"(?<!`)(``?)[^`]+\1(?!`)")
_FENCE = re.compile(r"^[ \t]*```+(.*)", re.M)


@dataclass
class Answer:
    text: str = ""
    notes: list[str] = field(default_factory=list)
    left_out: list[tuple[str, str]] = field(default_factory=list)
    """Code that is no part of `text`: why, and the code."""
    reasoning: list[str] = field(default_factory=list)
    """Each passage of it that ends."""


def answer_of(reply: str) -> Answer:
    """Some servers drop the tag that opens reasoning, so none is needed. A tag that is quoted, or in code, is text."""
    text = _IN_WORDS.sub("<think></think>", re.sub(r"\r\n?", "\n", reply).removeprefix("\ufeff"))
    answer, at, is_thinking, has_thought = Answer(), 0, False, False
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup
        if is_thinking:
            if kind == "closes" and not (_is_quoted(token) and _closes_later(token)):
                answer.reasoning.append(text[at : token.start()])
                at, is_thinking = token.end(), False
        elif not _counts(token, at):
            continue
        elif kind == "closes" and not has_thought and not _is_stray(token):
            answer.reasoning.append(answer.text + text[at : token.start()])
            answer.text, at, has_thought = "", token.end(), True
        else:
            answer.text, at = answer.text + text[at : token.start()], token.end()
            if kind == "opens":
                is_thinking = has_thought = True
            elif kind == "closes" and token[0].endswith("<|message|>"):
                answer.text += "\n"
            elif kind == "ends" and answer.text.strip():
                answer.notes.append("end_token_removed")
                if not _NOTHING_MORE.match(text, at):
                    answer.left_out.append((f"It follows the end token {token[0]}", text[at:]))
                at = len(text)
                break
    if not is_thinking:
        answer.text += text[at:]
    elif "```" in text[at:]:
        answer.left_out.append(("It is in reasoning that never ends", text[text.index("```", at) :]))
    answer.notes += ["reasoning_removed"] * has_thought
    return answer


def _counts(token: re.Match[str], start: int) -> bool:
    """Whether the chat template meant it. The answer so far runs from `start`."""
    text, kind = token.string, token.lastgroup
    before = text[max(text.rfind("\n", start, token.start()) + 1, start) : token.start()]
    ends_line = bool(_LINE_ENDS.match(text, token.end()))
    if kind in ("ends", "wraps") and _NOTHING_MORE.match(text, token.end()):
        return True
    if kind == "closes":
        in_sentence = re.match(r"[ .,;:)]", text[token.end() : token.end() + 1])
        is_mentioned = before.endswith(" ") and not before.isspace() and not ends_line
        # As in "drops the <think>...</think> block".
        is_mentioned |= bool(re.search(rf"(?:{_OPENS})[ .…*?()]*[\w ]{{0,20}}\Z", before[-100:]) and in_sentence)
        in_string = not ends_line and (before.count('"') % 2 or re.search(r"(?<!\w)'[^']*$", before))
        stands_apart = not (is_mentioned or in_string)
    elif kind == "ends":
        is_mentioned = bool(before.strip() and (before.endswith(" ") or re.search(r"#|/[/*]|<s>", before)))
        # Made-up turns may follow at once. Only a token that no code holds, outside a string, is taken for an end then.
        runs_on = token[0].startswith("<|") and not re.search(r"[\"']", before) and text[token.end()].isalpha()
        starts_a_turn = _NEXT_TURN.match(text, token.end())
        stands_apart = bool(starts_a_turn) or ((ends_line or runs_on) and not is_mentioned)
    else:
        stands_apart = not before.strip() or (ends_line and token[0].startswith("<|"))
    return stands_apart and not _is_quoted(token) and not _is_in_code(text[start : token.start()], text[token.end() :])


def _closes_later(token: re.Match[str]) -> bool:
    """Otherwise the quotation marks around it are only the end of the reasoning and the start of the answer."""
    return token.string.find(token[0], token.end()) >= 0 or token.string[token.start() - 1] not in "\"'"


def _is_stray(token: re.Match[str]) -> bool:
    """A closing tag that nothing opened and nothing follows parts no reasoning from an answer."""
    return "/" in token[0] and bool(_NOTHING_MORE.match(token.string, token.end()))


def _is_quoted(token: re.Match[str]) -> bool:
    before, after = token.string[token.start() - 1 : token.start()], token.string[token.end() : token.end() + 3]
    return (before in ("`", '"', "'") and after.startswith(before) and after != "```") or _is_in_span(token)


def _is_in_span(token: re.Match[str]) -> bool:
    """Between backticks, on a line where they all pair up."""
    head = token.string[max(token.start() - 500, 0) : token.start()].rpartition("\n")[2]
    tail = token.string[token.end() : token.end() + 500].partition("\n")[0]
    return not re.search("[`\0]", _SPAN.sub("", f"{head}\0{tail}"))


def _is_in_code(before: str, after: str) -> bool:
    """Reasoning may leave a fence or a string open, so only one that also closes after the token counts."""
    if any(before.count(quote) % 2 and after.count(quote) % 2 for quote in ('"""', "'''")):
        return True
    if before.rfind("<<<<<<<") > before.rfind("\n>>>>>>>") and "\n>>>>>>>" in after.partition("\n<<<<<<<")[0]:
        return True
    if re.search(r"(?:^|\n)@@.*(?:\n[-+ ].*|\n(?=\n))*\n[-+ ].*\Z", before) and re.match(r".*\n[-+ @*]", after):
        return True
    later = _FENCE.findall(after)
    return bool(len(_FENCE.findall(before)) % 2 and len(later) % 2 and not later[0].strip())
