"""Outgoing email: addresses, templates and the outbox."""

import re
from dataclasses import dataclass
from enum import Enum


class InvalidAddressError(ValueError):
    """The text is not an email address."""


class TemplateError(ValueError):
    """A template was not given a field that it needs."""


class DeliveryError(Exception):
    """The mailbox does not accept mail at present."""


class Template(Enum):
    NOTICE = "notice"
    GOODBYE = "goodbye"


@dataclass(frozen=True)
class Email:
    to: str
    template: Template
    subject: str
    body: str


ADDRESS_PATTERN = re.compile(r"[^@\s]+@[^@\s]+\.[a-z]{2,}")

# The subject and the body of each template.
WORDING: dict[Template, tuple[str, str]] = {
    Template.NOTICE: ("News about your account", "Hello {name},\n\n{message}"),
    Template.GOODBYE: ("Your account is closed", "Goodbye {name},\n\nWe have deleted your account."),
}

_outbox: list[Email] = []
_bouncing: set[str] = set()


def normalize_address(address: str) -> str:
    """The one spelling of a mailbox: case and surrounding spaces do not count."""
    return address.strip().lower()


def validate_address(address: str) -> str:
    """Return the normalized address, or raise InvalidAddressError."""
    normalized = normalize_address(address)
    if not ADDRESS_PATTERN.fullmatch(normalized):
        raise InvalidAddressError(f"{address!r} is not an email address")
    return normalized


def render(template: Template, **fields: str) -> tuple[str, str]:
    """Return the subject and the body with the fields filled in."""
    subject, body = WORDING[template]
    try:
        return subject.format(**fields), body.format(**fields)
    except KeyError as missing:
        raise TemplateError(f"the {template.value} template needs the field {missing}") from None


def send_email(to: str, template: Template, **fields: str) -> Email:
    """Send one email now. Raises DeliveryError if the mailbox is bouncing."""
    address = validate_address(to)
    subject, body = render(template, **fields)
    if address in _bouncing:
        raise DeliveryError(f"mail to {address} bounces")
    email = Email(address, template, subject, body)
    _outbox.append(email)
    return email


def sent_to(address: str) -> list[Email]:
    """Every email that reached the mailbox, oldest first."""
    return [email for email in _outbox if email.to == normalize_address(address)]


def last_email(address: str) -> Email | None:
    """The latest email that reached the mailbox, or None."""
    emails = sent_to(address)
    return emails[-1] if emails else None


def mark_bouncing(address: str) -> None:
    """Record the mail provider's report that a mailbox refuses mail."""
    _bouncing.add(validate_address(address))


def clear_bouncing(address: str) -> bool:
    """Let mail through again. Returns False if the mailbox was not bouncing."""
    normalized = normalize_address(address)
    if normalized not in _bouncing:
        return False
    _bouncing.remove(normalized)
    return True


def reset() -> None:
    """Forget all mail and bounces."""
    _outbox.clear()
    _bouncing.clear()
