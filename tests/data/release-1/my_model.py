"""A client for a chat endpoint, which opens each call with a persona."""

import asyncio
import json
import urllib.error
import urllib.request
from dataclasses import dataclass

from engine.api import Reply, Request
from engine.models.base import Model, TransientFault


@dataclass(kw_only=True)
class InHouse(Model):
    base_url: str
    persona: str = "You are terse."

    @property
    def provider(self) -> str:
        return self.base_url

    async def identify(self):
        return {"version": "1"}

    async def complete(self, request: Request) -> Reply:
        messages = [{"role": message.role, "content": message.content} for message in request.messages]
        messages.insert(0, {"role": "system", "content": self.persona})
        sent = {"model": self.name, "messages": messages, "seed": request.seed, "max_tokens": request.max_tokens}
        answer = await asyncio.to_thread(self._post, sent)
        usage = answer["usage"]
        text = answer["choices"][0]["message"]["content"]
        return Reply(text, "stop", usage["prompt_tokens"], usage["completion_tokens"], sent=sent)

    def _post(self, body):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"{self.base_url}/chat/completions", json.dumps(body).encode(), 60) as response:
                return json.load(response)
        except OSError as error:
            raise TransientFault(str(error)) from None
