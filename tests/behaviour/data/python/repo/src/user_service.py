"""Customer accounts: registration, signing in and deletion."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum

from email_service import normalize_address, validate_address
from notifications import Kind, enqueue


class WeakPasswordError(ValueError):
    """The password is too easy to guess."""


class DuplicateEmailError(ValueError):
    """The address belongs to another account."""


class AccountStatus(Enum):
    ACTIVE = "active"
    LOCKED = "locked"  # by MAX_FAILED_LOGINS wrong passwords in a row
    DELETED = "deleted"


@dataclass
class User:
    id: int
    name: str
    email: str
    password_hash: str
    created_at: datetime
    updated_at: datetime
    revision: int = 0
    failed_logins: int = 0
    status: AccountStatus = AccountStatus.ACTIVE

    def update_timestamp(self) -> None:
        """Record a profile edit: add one to `revision`, and set `updated_at` from the service's clock.

        `updated_at` never moves backward: if the clock shows an earlier time, it keeps its value.
        """
        self.revision += 1
        self.updated_at = max(self.updated_at, now())


MIN_PASSWORD_LENGTH = 10
MAX_FAILED_LOGINS = 3

_users: dict[int, User] = {}
_clock: Callable[[], datetime] | None = None


def now() -> datetime:
    """The service's clock. Every timestamp comes from here, so that `reset` can replace it."""
    return _clock() if _clock else datetime.now(UTC)


def validate_password(password: str) -> None:
    """Raise WeakPasswordError unless the password is long enough and has a digit."""
    if len(password) < MIN_PASSWORD_LENGTH or not any(char.isdigit() for char in password):
        raise WeakPasswordError(f"a password needs {MIN_PASSWORD_LENGTH} characters, with a digit")


def _hash_password(user_id: int, password: str) -> str:
    return hashlib.pbkdf2_hmac("sha256", password.encode(), f"user-{user_id}".encode(), 1000).hex()


def create_user(name: str, email: str, password: str) -> User:
    """Register an account and return it."""
    address = validate_address(email)
    validate_password(password)
    if find_by_email(address) is not None:
        raise DuplicateEmailError(f"{address} already has an account")
    user_id, created = len(_users) + 1, now()
    user = User(user_id, name, address, _hash_password(user_id, password), created, created)
    _users[user_id] = user
    return user


def get_user(user_id: int, *, include_deleted: bool = False) -> User | None:
    """The account with this id, or None. A deleted account is found only when asked for."""
    user = _users.get(user_id)
    if user is None or (user.status is AccountStatus.DELETED and not include_deleted):
        return None
    return user


def find_by_email(email: str) -> User | None:
    """The account that holds this address, however it is spelled, or None."""
    address = normalize_address(email)
    for user in _users.values():
        if user.email == address and user.status is not AccountStatus.DELETED:
            return user
    return None


def authenticate(email: str, password: str) -> User | None:
    """The active account with these credentials, or None. Repeated wrong passwords lock it."""
    user = find_by_email(email)
    if user is None or user.status is AccountStatus.LOCKED:
        return None
    if user.password_hash == _hash_password(user.id, password):
        user.failed_logins = 0
        return user
    user.failed_logins += 1
    if user.failed_logins >= MAX_FAILED_LOGINS:
        user.status = AccountStatus.LOCKED
        enqueue(user.id, Kind.ACCOUNT_LOCKED, "We locked your account after several wrong passwords.")
    return None


def rename_user(user_id: int, name: str) -> bool:
    """Change the name on a profile. Returns False if there is no such account."""
    user = get_user(user_id)
    if user is None:
        return False
    user.name = name
    user.update_timestamp()
    return True


def delete_user(user_id: int) -> bool:
    """Close an account, keeping its record but freeing its address. Returns False if there is none."""
    user = get_user(user_id)
    if user is None:
        return False
    user.status = AccountStatus.DELETED
    return True


def reset(clock: Callable[[], datetime] | None = None) -> None:
    """Forget all accounts, and read the time from `clock` if one is given."""
    global _clock
    _users.clear()
    _clock = clock
