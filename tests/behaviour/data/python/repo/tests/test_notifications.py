import pytest

import email_service
import notifications
from notifications import EmptyMessageError, Kind, Status


def test_notification_waits_in_the_queue(ada):
    notification = notifications.enqueue(ada.id, Kind.REFUND_ISSUED, "Refunded.")
    assert notifications.pending() == [notification]
    assert email_service.sent_to(ada.email) == []


def test_blank_message_is_refused(ada):
    with pytest.raises(EmptyMessageError):
        notifications.enqueue(ada.id, Kind.REFUND_ISSUED, "  ")


def test_nothing_is_queued_for_an_unknown_user():
    assert notifications.enqueue(404, Kind.REFUND_ISSUED, "Refunded.") is None
    assert notifications.pending() == []


def test_unknown_notification_is_none():
    assert notifications.get_notification(404) is None


def test_processing_emails_the_message(ada):
    notification = notifications.enqueue(ada.id, Kind.REFUND_ISSUED, "Refunded.")
    assert notifications.process_queue() == 1
    assert notification.status is Status.SENT
    assert "Refunded." in email_service.last_email(ada.email).body
