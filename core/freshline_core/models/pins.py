"""The releases of the default models. A name on the hub stands for whatever its owner last pushed."""

import os
from typing import NamedTuple


class Pin(NamedTuple):
    revision: str
    version: str
    """What `ModelInfo` gives for it."""


PINS = {
    "ibm-granite/granite-embedding-107m-multilingual": Pin(
        "d6cffd338414d6a1c1f5decfad5fec62eebc90d5", "e14def2479cd1e15"
    ),
    "ibm-granite/granite-embedding-30m-english": Pin("9b5b096411652ec1189c68fcfb90d0a82c5b45af", "3eaf30c8dcb743e8"),
    "cross-encoder/ms-marco-MiniLM-L6-v2": Pin("233902d25c440f23af6f7d6e94d2946bac0bee0a", "aaa21d67f7cdc668"),
    "mixedbread-ai/mxbai-rerank-xsmall-v1": Pin("b5c6e9da73abc3711f593f705371cdbe9e0fe422", "870f8eabc0a427c2"),
    "deepset/tinyroberta-squad2": Pin("12b287c9df677e28b07f0a023850dba68c997dbf", "ed7f05a19f89681f"),
    "cross-encoder/nli-deberta-v3-xsmall": Pin("a150876415327c80daeff35ca6f68f5ed8cf5c24", "81910d41ee4ce67b"),
}


def release_of(name: str) -> tuple[str, str | None]:
    """The repository and revision of `NAME` or `NAME@REVISION`. A folder is only itself."""
    if os.path.isdir(name):  # noqa: PTH112 - Path.is_dir raises on a name that is too long.
        return name, None
    repository, _, revision = name.partition("@")
    return repository, revision or (PINS[name].revision if name in PINS else None)
