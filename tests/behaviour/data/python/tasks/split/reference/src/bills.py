"""Restaurant bills, in whole cents (never in €)."""

import functools
from dataclasses import dataclass

import user_service as accounts
from notifications import Kind, enqueue as notify

SERVICE_PERCENT = 10  # of the total, rounded down


@dataclass(frozen=True)
class Receipt:
    user_id: int
    cents: int  # service included


def require_positive(value: int, what: str) -> None:
    if value <= 0:
        raise ValueError(f"{what} must be positive")


@functools.cache
def service_charge(cents: int) -> int:
    return cents * SERVICE_PERCENT // 100


class Tab:
    def __init__(self) -> None:
        self.items: list[tuple[int, bool]] = []

    def add(self, cents: int, voided: bool = False) -> None:
        require_positive(cents, "price")
        self.items.append((cents, voided))

    def total(self) -> int:
        return sum(cents for cents, _ in self.items)


def refund(user_id: int, cents: int) -> Receipt | None:
    """Tell the guest of a refund. Returns None if there is no such account."""
    raise NotImplementedError


def split_bill(cents: int, guests: int) -> list[int]:
    require_positive(guests, "guests")
    share, leftover = divmod(cents, guests)
    return [share + (seat < leftover) for seat in range(guests)]
