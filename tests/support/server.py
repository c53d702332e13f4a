"""A model server on loopback that speaks OpenAI's and Ollama's APIs and answers from a script."""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.client import HTTPMessage
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.answers import right_answer

DROP, STALL = object(), object()


@dataclass
class Raw:
    """An answer sent just as it is."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Seen:
    path: str
    headers: HTTPMessage
    """Their names match in any case."""
    body: dict

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]


def completion(content, finish="stop", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish}
    return Raw({"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 20}})


def error(status, message, **fields):
    return Raw({"error": {"message": message, **fields}}, status)


def events(*items):
    """A stream of server-sent events."""
    text = "".join(f"data: {item if isinstance(item, str) else json.dumps(item)}\n\n" for item in items)
    return Raw(text, headers={"Content-Type": "text/event-stream"})


class ScriptedServer(ThreadingHTTPServer):
    """Answers with each item of `script` in turn, then with `answer(request)`: text, `Raw`, `DROP` or `STALL`."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.requests = [], []
        self.answer = lambda request: right_answer(request.prompt)
        self.models = {"mistral:7b": "aaa111", "llama3.1:8b": "bbb222", "qwen2.5:7b": "ccc333"}
        self.version, self.window = "0.24.0", None
        self.in_flight = self.most_in_flight = 0
        self.lock, self.closing = threading.Lock(), threading.Event()

    @property
    def overrides(self):
        address = f"model.base_url={self.url}/v1"
        return ["model=openai_compatible", "model.name=scripted", address, "model.backoff_seconds=0.01"]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # Clients are killed on purpose.


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        models = [{"name": name, "model": name, "digest": digest} for name, digest in self.server.models.items()]
        if self.path == "/api/ps":
            models = [model | {"context_length": self.server.window} for model in models]
        self.send(Raw({"version": self.server.version} if self.path == "/api/version" else {"models": models}))

    def do_POST(self):
        server = self.server
        request = Seen(self.path, self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        with server.lock:
            server.requests.append(request)
            scripted = server.script.pop(0) if server.script else None
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        answer = server.answer(request) if scripted is None else scripted
        with server.lock:
            server.in_flight -= 1
        if answer is STALL:
            server.closing.wait()
        elif isinstance(answer, str) and "/api/chat" in self.path:
            message, counts = {"role": "assistant", "content": answer}, {"prompt_eval_count": 100, "eval_count": 20}
            self.send(Raw({"message": message, "done": True, "done_reason": "stop", **counts}))
        elif answer is not DROP:
            self.send(completion(answer) if isinstance(answer, str) else answer)

    def send(self, answer):
        data = (answer.body if isinstance(answer.body, str) else json.dumps(answer.body)).encode()
        with contextlib.suppress(ConnectionError):
            self.send_response(answer.status)
            for name, value in {"Content-Length": len(data), **answer.headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass
