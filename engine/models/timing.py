"""How long a server took, by the kernel's clock.

Graphlift's own would add the time for which it was busy elsewhere, such as importing MLflow or building a graph. That
is up to half a second a call when a run starts, and falls on whichever arm is first.
"""

from __future__ import annotations

import contextlib
import socket
import struct
from contextvars import ContextVar

_SINCE_SENT_AND_RECEIVED = struct.Struct("44xI4xI")
"""`tcpi_last_data_sent` and `tcpi_last_data_recv` of Linux's `tcp_info`, in milliseconds."""
_waited: ContextVar[float | None] = ContextVar("waited", default=None)


def note_answer(connection: socket.socket) -> None:
    """Call it when an answer has been read, before its connection is closed or used again."""
    _waited.set(None)
    with contextlib.suppress(OSError, AttributeError, struct.error):
        info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _SINCE_SENT_AND_RECEIVED.size)
        since_sent, since_received = _SINCE_SENT_AND_RECEIVED.unpack(info)
        if since_sent and since_sent >= since_received:  # Some sandboxed kernels give only zeros.
            _waited.set(max(since_sent - since_received, 1) / 1000)


def server_seconds(elapsed: float) -> float:
    """From the end of this task's last request to the end of its answer; `elapsed` where the kernel does not tell."""
    return _waited.get() or elapsed
