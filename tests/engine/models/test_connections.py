"""How a server is reached: keys, headers, Azure and proxies. Every address here ends at a server of the test's own."""

import contextlib
import select
import socket
import socketserver
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from engine.api import InputError
from engine.models.ollama import Ollama
from engine.models.openai_compatible import OpenAICompatible
from tests.support.calls import ask, identify
from tests.support.commands import ROOT
from tests.support.server import Raw, error

both_clients = pytest.mark.parametrize("kind", [OpenAICompatible, Ollama])


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in ("ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.lower(), raising=False)


@pytest.fixture
def far(closed_port):
    """A server that only a proxy can reach: our closed port, by a name that is not taken for loopback."""
    return SimpleNamespace(url=f"http://127.1:{closed_port}")


def headers_of(request):
    return {name.lower(): value for name, value in request.headers.items()}


def test_request_is_recorded_as_it_was_sent(server):
    reply = ask(server, extra_body={"top_k": 5, "stop": None})
    fixed = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 50, "temperature": 0.3}
    assert server.requests[0].body == reply.sent == {**fixed, "seed": 1, "top_k": 5, "stop": None}


@both_clients
def test_headers_come_from_the_config_and_nowhere_else(server, monkeypatch, kind):
    monkeypatch.setenv("TOKEN", "Bearer a-secret-token")
    for name in ("OLLAMA_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "stray")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Other: stray")
    server.script = ["Hello", error(401, "a-secret-token is wrong")]
    ask(server, kind=kind)
    fault = ask(server, kind=kind, headers={"X-Team": "search"}, headers_env={"Authorization": "TOKEN"})
    plain, own = map(headers_of, server.requests)
    assert "stray" not in str([plain, own]) and "authorization" not in plain
    assert (own["x-team"], own["authorization"]) == ("search", "Bearer a-secret-token")
    assert "[key] is wrong" in str(fault)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"headers": {"X-Api-Key": "abc"}}, "headers_env.X-Api-Key=VARIABLE"),
        ({"headers": {"X-Team": "a\nb"}}, "line break"),
        ({"headers": {"Content-Length": "1"}}, "no header that can be set"),
        ({"headers_env": {"X-Api-Key": "sk-abc"}}, "name of an environment variable"),
        ({"headers_env": {"X-Api-Key": "NEVER_SET"}}, "set NEVER_SET"),
    ],
)
def test_header_that_cannot_be_used_is_refused(server, settings, reason):
    with pytest.raises(InputError, match=reason):
        identify(OpenAICompatible(name="m", base_url=server.url, **settings))


@both_clients
def test_login_and_query_of_an_address_are_kept(server, kind):
    ask(server, kind=kind, base_url=server.url.replace("//", "//me:pw@") + "/team?route=a")
    (request,) = server.requests
    assert request.path in ("/team/chat/completions?route=a", "/team/api/chat?route=a")
    assert headers_of(request)["authorization"] == "Basic bWU6cHc="


@both_clients
def test_redirect_is_not_followed(server, kind):
    server.script = [Raw("", 307, {"Location": f"{server.url}/elsewhere"})]
    assert "HTTP 307" in str(ask(server, kind=kind)) and len(server.requests) == 1


def test_azure_gets_its_deployment_version_and_key(cli, tiny, server, monkeypatch, without_mlflow):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "the-azure-key")
    monkeypatch.setenv("AZURE_OPENAI_AD_TOKEN", "stray")
    given = ["model=azure", "model.name=mine", f"model.base_url={server.url}"]
    cli(*given, f"task.path={tiny}", "task.only=[tab-total]", "repetitions=1")
    (request,) = server.requests
    assert request.path == "/openai/deployments/mine/chat/completions?api-version=2024-10-21"
    assert headers_of(request)["api-key"] == "the-azure-key" and "authorization" not in headers_of(request)
    assert cli.rows()[0]["solved"]
    ask(server, base_url=f"{server.url}/openai/deployments/mine", api_version="2024-10-21")
    assert server.requests[1].path == request.path


@pytest.mark.parametrize("key", ["anything", "EMPTY", "not-needed", "token-abc123", "placeholder_api_key_123456"])
def test_dummy_key_never_rewrites_a_reply(server, monkeypatch, key):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    server.script = [text := f"def f({key}):\n    return {key}"]
    assert ask(server).text == text


@both_clients
@pytest.mark.parametrize("key", ["sk-no-key-required", "sk-1234567890abcdef", "sk-" + "1" * 48])
def test_dummy_key_stays_in_a_replys_strings_and_is_hidden_around_them(server, monkeypatch, kind, key):
    monkeypatch.setenv("TOKEN", key)
    code = f"""```python\nA, B = '{key}', "Bearer {key}"\nC = '''\n{key}\n'''\n```\n"""
    server.script = [f"{code}Your key is {key}"]
    assert ask(server, kind=kind, headers_env={"X-Key": "TOKEN"}).text == f"{code}Your key is [key]"


@pytest.mark.parametrize("spelling", ["abc/DEF+9hJ2kL0z7q", r"abc\/DEF\u002B9hJ2kL0z7q"])
def test_random_key_is_hidden_however_json_spells_it(server, monkeypatch, spelling):
    monkeypatch.setenv("OPENAI_API_KEY", "abc/DEF+9hJ2kL0z7q")
    reply = '{"choices": [{"message": {"content": "Sent \'KEY\'"}, "finish_reason": "stop"}]}'
    server.script = [Raw(reply.replace("KEY", spelling)), Raw(f'{{"message": "Bad {spelling}"}}', 401)]
    reply, fault = ask(server, "a", "b")
    assert reply.text == "Sent '[key]'" and '"Bad [key]"' in str(fault)


@both_clients
def test_key_in_the_address_is_hidden(server, kind):
    server.answer = lambda request: error(404, f"No {request.path}")
    assert '?key=[key]"' in str(ask(server, kind=kind, base_url=f"{server.url}?key=AIza%2F9hJ2kL0z7q"))


def test_key_that_the_model_was_shown_is_left_in_its_reply(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-no-key-required")
    server.script = [f"KEY = '{key}'"]
    assert ask(server, prompt=f"Keep KEY = '{key}'").text == f"KEY = '{key}'"


@pytest.fixture
def socks(server):
    """A SOCKS5 proxy that leads to the server, whatever it is asked for. It keeps what it was asked for."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            client = self.request
            client.recv(100)
            client.sendall(b"\x05\x00")
            proxy.asked.append(client.recv(300)[5:-2].decode())
            client.sendall(b"\x05\x00\x00\x01" + bytes(6))
            with socket.create_connection(server.server_address) as far, contextlib.suppress(ConnectionError):
                while data := (source := select.select([client, far], [], [])[0][0]).recv(65536):
                    (far if source is client else client).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.asked, proxy.url = [], f"socks5://127.0.0.1:{proxy.server_address[1]}"
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        yield proxy
        proxy.shutdown()


@both_clients
def test_socks_proxy_carries_calls_but_not_those_to_loopback(server, far, socks, monkeypatch, kind):
    monkeypatch.setenv("ALL_PROXY", socks.url)
    server.script = ["Far", "Near"]
    assert (ask(far, kind=kind).text, ask(server, kind=kind).text) == ("Far", "Near")
    assert socks.asked == ["127.1"]


@both_clients
def test_http_proxy_carries_calls(server, far, monkeypatch, kind):
    monkeypatch.setenv("HTTP_PROXY", server.url)
    ask(far, kind=kind, retries=0)
    assert server.requests[0].path.startswith(far.url)


@both_clients
def test_proxy_that_is_down_is_named(far, monkeypatch, closed_port, kind):
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{closed_port}")
    assert "the proxy in ALL_PROXY" in str(ask(far, kind=kind, retries=0))


@both_clients
@pytest.mark.parametrize("scheme", ["socks", "socks4"])
def test_proxy_of_an_unknown_kind_is_refused_without_its_password(far, monkeypatch, closed_port, kind, scheme):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://me:hunter2@127.0.0.1:{closed_port}")
    with pytest.raises(InputError, match=r"ALL_PROXY.* socks5://HOST:PORT") as refusal:
        identify(kind(name="m", base_url=far.url))
    assert "hunter2" not in str(refusal.value)


FIRST_CALL = """
import asyncio, pkgutil, ssl, sys
from engine.api import Message, Request
async def main():
    model = pkgutil.resolve_name(sys.argv[1])(name="m", base_url=sys.argv[2])
    assert not {"openai", "ollama", "httpx"} & set(sys.modules)
    await model.start()
    ssl.SSLContext.__new__, before = None, set(sys.modules)
    await model.complete(Request((Message("user", "Hi"),), 50, 1, "t", 0, "s"))
    print(sorted(set(sys.modules) - before))
asyncio.run(main())
"""


@both_clients
def test_start_leaves_the_first_call_nothing_to_load(server, kind):
    command = [sys.executable, "-c", FIRST_CALL, f"{kind.__module__}:{kind.__name__}", server.url]
    assert subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout == "[]\n"
