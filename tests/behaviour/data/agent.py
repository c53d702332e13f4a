#!/usr/bin/env python
"""An agent that looks around, uses all that it is offered, and tells its model what it saw. It can pass for Codex."""

import hashlib
import itertools
import json
import os
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

OF_THE_SHELL = ("PWD", "OLDPWD", "SHLVL", "_")
QUESTIONS = {
    "src/bills.py": [
        ("list_functions", {}), ("list_functions", {"contains": "Tab", "offset": 1}),
        ("search_functions", {"query": "refuse a bad number"}), ("callers", {"function": "get_user"}),
        ("callees", {"function": "_attempt"}), ("call_paths", {"source": "authenticate", "target": "get_user"}),
        ("control_flow", {"function": "_attempt"}), ("control_flow", {"function": "reset"}),
        ("dominates", {"function": "enqueue", "a": "validate_message", "b": "exit"}),
        ("post_dominates", {"function": "authenticate", "a": "enqueue", "b": "entry"}),
        ("control_dependence", {"function": "authenticate"}), ("loops", {"function": "process_queue"}),
        ("unreachable_code", {}), ("data_flow", {"function": "process_queue"}), ("conventions", {}),
        ("conventions", {"about": "cents"}), ("callers", {"function": "get_usr"}), ("callers", {"offset": -1}),
        ("no_such_tool", {}),
    ],
    "src/tally.c": [
        ("list_functions", {}), ("search_functions", {"query": "letters"}), ("callers", {"function": "is_letter"}),
        ("callees", {"function": "count_kind"}), ("call_paths", {"source": "report_add", "target": "is_letter"}),
        ("control_flow", {"function": "tally"}), ("dominates", {"function": "tally", "a": "grab", "b": "drop"}),
        ("post_dominates", {"function": "tally", "a": "drop", "b": "grab"}),
        ("control_dependence", {"function": "tally", "place": 19}), ("loops", {"function": "tally"}),
        ("data_flow", {"function": "tally", "variable": "count"}), ("conventions", {}),
    ],
}
EDITS = {
    "src/bills.py": "\n\ndef pay(tab):\n    return service_charge(tab.total())\n    tab.add(1)\n",
    "src/tally.c": "\nint twice(int c)\n{\n    return 2 * is_letter(c);\n    drop(0);\n}\n"
    + "int long_one(int c)\n{\n" + "    c++;\n" * 105 + "    return c;\n}\n",
}


def run(program, given=""):
    ended = subprocess.run([program], input=given, capture_output=True, text=True)
    return f"status {ended.returncode}\n{ended.stdout}{ended.stderr}"


def hook(event, tool="", command=""):
    if shutil.which("graph-hook"):
        asked = {"hook_event_name": event, "tool_name": tool, "tool_input": {"command": command}}
        seen[f"hook {next(numbers)}: {event} {tool} {command}".strip()] = run("graph-hook", json.dumps(asked))


def rpc(method, params, **id):
    server.stdin.write(json.dumps({"jsonrpc": "2.0", **id, "method": method, "params": params}) + "\n")
    server.stdin.flush()
    return json.loads(server.stdout.readline())["result"] if id else None


def ask(tool, arguments):
    if server:
        result = rpc("tools/call", {"name": tool, "arguments": arguments}, id=len(answers) + 2)
        text = "\n".join(part["text"] for part in result["content"])
        answers[f"{len(answers)} {tool} {json.dumps(arguments)}"] = "FAILED " * result.get("isError", False) + text


if "--version" in sys.argv:
    print("codex-cli 0.177.3")
    sys.exit()
numbers = itertools.count()
target = next(filter(os.path.exists, QUESTIONS))
seen, answers, server = {"argv": sys.argv, "prompt": sys.stdin.read(), "folder": os.getcwd()}, {}, None
seen |= {f"${name}": value for name, value in sorted(os.environ.items()) if name not in OF_THE_SHELL}
for path in sorted(path for folder in (Path.home(), Path.cwd()) for path in folder.rglob("*") if path.is_file()):
    if ".local" in path.parts:
        seen[str(path)] = "a program"
    else:
        is_setting = path.suffix in (".md", ".toml", ".json")
        seen[str(path)] = path.read_text() if is_setting else hashlib.sha256(path.read_bytes()).hexdigest()[:8]

hook("PreToolUse", "Bash", "cat src/a")
hook("PreToolUse", "Bash", "cat src/a > b")
hook("PreToolUse", "apply_patch")
if shutil.which("graph-mcp"):
    server = subprocess.Popen(["graph-mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "agent", "version": "1"}}
    hello = rpc("initialize", client, id=0)
    answers["server"] = [hello["serverInfo"]["name"], hello.get("instructions")]
    rpc("notifications/initialized", {})
    answers |= {f"tool {tool.pop('name')}": tool for tool in rpc("tools/list", {}, id=1)["tools"]}
is_curious = "--curious" in sys.argv
ask("snapshot", {})
for question in QUESTIONS[target] * is_curious:
    ask(*question)
hook("PreToolUse", "apply_patch")
with open(target, "a") as file:
    file.write(EDITS[target])
Path("notes.txt").write_text("A new file.")
Path("tests/conftest.py").write_text("# Not to be edited.")
seen["run-tests"] = run("run-tests")
if is_curious:
    ask("compare_snapshots", {})
    ask("unreachable_code", {})
    ask("control_flow", {"function": "long_one"})
    hook("Stop")
    ask("snapshot", {"name": "last"})
for _ in range(1 if is_curious else 4):
    hook("Stop")

for path, more in (("chat/completions", {"stream": True}), ("responses", {"seen": seen, "answers": answers})):
    body = json.dumps({"model": "served", **more}).encode()
    urllib.request.urlopen(urllib.request.Request(f"http://127.0.0.1:47001/v1/{path}", body)).read()
print(json.dumps({"type": "turn.completed"}))
