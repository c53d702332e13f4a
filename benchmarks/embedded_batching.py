"""The embedded model's throughput with and without batching: python -m benchmarks.embedded_batching [MODEL]"""

from __future__ import annotations

import asyncio
import sys
import time

from engine.api import Message, Request
from engine.models.embedded import Embedded

TOPICS = ("a queue", "a stack", "a trie", "a heap", "a graph", "a matrix", "a cache", "a parser")


async def throughput(name: str, concurrency: int) -> float:
    model, slots = Embedded(name=name, concurrency=concurrency), asyncio.Semaphore(concurrency)

    async def ask(topic: str, max_tokens: int = 64) -> int:
        prompt = Message("user", f"Write a Python class for {topic}, with docstrings and tests.")
        async with slots:
            return (await model.complete(Request((prompt,), max_tokens, 0, topic, 0, "write"))).tokens_out

    await model.identify()
    await model.start()
    await ask("a list", 4)
    began = time.monotonic()
    tokens = sum(await asyncio.gather(*map(ask, TOPICS)))
    seconds = time.monotonic() - began
    await model.close()
    return tokens / seconds


if __name__ == "__main__":
    name = sys.argv[1] if sys.argv[1:] else Embedded.name
    rates = {}
    for concurrency in (1, 4, 8):
        rate = rates[concurrency] = asyncio.run(throughput(name, concurrency))
        print(f"concurrency={concurrency}: {rate:.1f} tokens/s, {rate / rates[1]:.1f} times the first", flush=True)
