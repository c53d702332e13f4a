"""Hiding the secrets that a server quotes."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence

_JSON_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"')
_LITERAL = r'"""[\s\S]*?"""|' + r"'''[\s\S]*?'''|" + r'"(?:[^"\\\n]|\\.)*+"|' + r"'(?:[^'\\\n]|\\.)*+'"
_COUNTING = "01234567890abcdefghijklmnopqrstuvwxyz"


def hide_in_error(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        text = re.sub(_spellings(secret), "[key]", text) if len(secret) >= 8 else text
    return text


def hide_in_reply(text: str, secrets: Iterable[str], prompt: Sequence[str]) -> str:
    """A model never sees a key, and writes one only by chance. What could be its own code is left as it is."""
    for secret in secrets:
        is_name = secret.isidentifier() and max(map(len, secret.split("_"))) < 20
        if len(secret) < 16 or is_name or secret not in text or any(secret in part for part in prompt):
            continue
        if _is_made_up(secret):
            text = re.sub(f"({_LITERAL})|{re.escape(secret)}", lambda found: found[1] or "[key]", text)
        else:
            text = text.replace(secret, "[key]")
    return text


def hide_in_json(text: str, secrets: Sequence[str], prompt: Sequence[str]) -> str:
    """In each string of a reply that is JSON, or a stream of it."""

    def hidden(found: re.Match[str]) -> str:
        try:
            return json.dumps(hide_in_reply(json.loads(found[0]), secrets, prompt))
        except ValueError:
            return found[0]

    return _JSON_STRING.sub(hidden, text) if hide_in_error(text, secrets) != text else text


def _is_made_up(secret: str) -> bool:
    """Of words, counting or one character over and over, as a dummy key is."""
    parts = re.split(r"[\W_]", secret)
    return all(re.fullmatch(r"([A-Z]?[a-z]{,15}|[A-Z]{,15})\d{,4}|(.)\2*", one) or one in _COUNTING for one in parts)


def _spellings(secret: str) -> str:
    """As it is, and as JSON or a URL escapes it."""
    return "".join(
        one if one.isalnum() else rf"(?i:\\{{0,7}}(?:{re.escape(one)}|u{ord(one):04x})|%{ord(one):02x})"
        for one in secret
    )
