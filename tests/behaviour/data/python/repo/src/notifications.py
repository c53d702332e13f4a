"""Notices to customers, which wait in a queue and go out by email."""

from dataclasses import dataclass
from enum import Enum
from types import ModuleType

from email_service import DeliveryError, Template, send_email


class EmptyMessageError(ValueError):
    """A notification has nothing to say."""


class Kind(Enum):
    ACCOUNT_LOCKED = "account_locked"
    PASSWORD_CHANGED = "password_changed"
    REFUND_ISSUED = "refund_issued"
    SUBSCRIPTION_STARTED = "subscription_started"
    SUBSCRIPTION_CANCELLED = "subscription_cancelled"


class Status(Enum):
    QUEUED = "queued"
    SENT = "sent"
    FAILED = "failed"  # bounced MAX_ATTEMPTS times
    DROPPED = "dropped"  # withdrawn, because its account was deleted


@dataclass
class Notification:
    id: int
    user_id: int
    kind: Kind
    message: str
    status: Status = Status.QUEUED
    attempts: int = 0


MAX_ATTEMPTS = 3

# Every notification ever made, by id, whatever became of it.
_notifications: dict[int, Notification] = {}
# Exactly the notifications whose status is QUEUED, oldest first.
_queue: list[Notification] = []


def _user_service() -> ModuleType:
    """user_service imports this module, so it can be imported here only at the time of use."""
    import user_service

    return user_service


def validate_message(message: str) -> None:
    """Raise EmptyMessageError if the message is blank."""
    if not message.strip():
        raise EmptyMessageError("a notification needs a message")


def enqueue(user_id: int, kind: Kind, message: str) -> Notification | None:
    """Queue a notification. Returns None if there is no such account."""
    validate_message(message)
    if _user_service().get_user(user_id) is None:
        return None
    notification = Notification(len(_notifications) + 1, user_id, kind, message)
    _notifications[notification.id] = notification
    _queue.append(notification)
    return notification


def get_notification(notification_id: int) -> Notification | None:
    """The notification with this id, or None."""
    return _notifications.get(notification_id)


def pending() -> list[Notification]:
    """A copy of the queue, oldest first."""
    return list(_queue)


def _attempt(notification: Notification) -> None:
    """Try one delivery and set the status. After a bounce it stays QUEUED while attempts remain."""
    user = _user_service().get_user(notification.user_id)
    if user is None:
        notification.status = Status.DROPPED
        return
    notification.attempts += 1
    try:
        send_email(user.email, Template.NOTICE, name=user.name, message=notification.message)
    except DeliveryError:
        if notification.attempts >= MAX_ATTEMPTS:
            notification.status = Status.FAILED
    else:
        notification.status = Status.SENT


def process_queue() -> int:
    """Try each queued notification once, oldest first, and return how many were sent.

    One that is still QUEUED after its attempt keeps its place for the next run.
    """
    sent = 0
    for notification in list(_queue):
        _attempt(notification)
        if notification.status is Status.SENT:
            sent += 1
        if notification.status is not Status.QUEUED:
            _queue.remove(notification)
    return sent


def notification_stats(user_id: int | None = None) -> dict[str, int]:
    """Count the notifications ever made, for one user or, by default, for everyone.

    The result has the key "total", and the value of each Status as a key, even where its count is 0.
    """
    chosen = [n for n in _notifications.values() if user_id is None or n.user_id == user_id]
    stats = {status.value: sum(n.status is status for n in chosen) for status in Status}
    return {"total": len(chosen), **stats}


def reset() -> None:
    """Forget all notifications."""
    _notifications.clear()
    _queue.clear()


def quiet_hours():
    """With the gap after it, this is 40 lines long."""
    return [
        0,
        1,
        2,
        3,
        4,
        5,
        6,
        7,
        8,
        9,
        10,
        11,
        12,
        13,
        14,
        15,
        16,
        17,
        18,
        19,
        20,
        21,
        22,
        23,
        24,
        25,
        26,
        27,
        28,
        29,
        30,
        31,
        32,
        33,
    ]


def pauses():
    """This is 41 lines long."""
    return [
        0,
        1,
        2,
        3,
        4,
        5,
        6,
        7,
        8,
        9,
        10,
        11,
        12,
        13,
        14,
        15,
        16,
        17,
        18,
        19,
        20,
        21,
        22,
        23,
        24,
        25,
        26,
        27,
        28,
        29,
        30,
        31,
        32,
        33,
        34,
        35,
        36,
    ]
