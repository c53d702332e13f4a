"""An agent that asks its model for one shell command, and runs it."""

import json
import os
import subprocess
import sys
import urllib.request

body = {"model": sys.argv[1], "messages": [{"role": "user", "content": sys.stdin.read()}]}
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
with urllib.request.urlopen(request) as response:
    command = json.load(response)["choices"][0]["message"]["content"]
subprocess.run(command, shell=True, check=True)
print("Done.")
