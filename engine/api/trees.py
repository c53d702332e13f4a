"""A tree of files that is known by its hashes, and read only as far as it is used."""

from __future__ import annotations

import hashlib
from collections import ChainMap
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

Files: TypeAlias = Mapping[str, bytes]
"""Contents by relative POSIX path."""


@dataclass(frozen=True, slots=True)
class Blob:
    """The content of one file."""

    hash: str
    """Its SHA-256."""
    read: Callable[[], bytes] = field(compare=False, repr=False)

    @classmethod
    def of(cls, data: bytes) -> Blob:
        return cls(hashlib.sha256(data).hexdigest(), partial(bytes, data))

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine has no file to read it from."""
        return Blob.of, (self.read(),)


class Tree(Mapping[str, bytes]):
    """`Files` that cannot be changed. Trees that are made from one another share their contents."""

    def __init__(self, blobs: Mapping[str, Blob]) -> None:
        self.blobs = blobs

    @classmethod
    def of(cls, files: Files) -> Tree:
        return files if isinstance(files, Tree) else cls({path: Blob.of(data) for path, data in files.items()})

    def overlaid(self, files: Files) -> Tree:
        """With these files added or changed. It takes only their room, and still holds what they cover."""
        return Tree(ChainMap(dict(Tree.of(files).blobs), self.blobs))  # type: ignore[arg-type]

    def without(self, paths: Collection[str] = ()) -> Tree:
        """A copy that holds neither these files nor any that were covered."""
        return Tree({path: blob for path, blob in self.blobs.items() if path not in paths})

    def __getitem__(self, path: str) -> bytes:
        return self.blobs[path].read()

    def __contains__(self, path: object) -> bool:
        return path in self.blobs

    def __iter__(self) -> Iterator[str]:
        return iter(self.blobs)

    def __len__(self) -> int:
        return len(self.blobs)

    def __eq__(self, other: object) -> bool:
        return dict(self.blobs) == dict(other.blobs) if isinstance(other, Tree) else super().__eq__(other)

    def __or__(self, files: Files) -> dict[str, bytes]:
        return {**self, **files}

    def __ror__(self, files: Files) -> dict[str, bytes]:
        return {**files, **self}
