"""Removes one guard from every process of a service under test, to show that the checker then fails.

Python runs this at start-up when the folder is on `PYTHONPATH`. It edits a module's source as the module is imported.
"""

import os
from importlib.machinery import SourceFileLoader

MODULE, GUARD, REMOVED = {
    "catch-up": ("freshline.query.retrieval", "snapshot = follower.current()", "snapshot = follower.snapshot"),
    "revision-order": (
        "freshline.shards.document",
        "if revision < document.content_revision or revision <= document.tombstone_revision:",
        "if False:",
    ),
    "access": ("freshline.index.eligibility", " & self._is_granted(versions, source)", ""),
}[os.environ["WITHOUT_GUARD"]]

_get_code = SourceFileLoader.get_code


def _get_edited_code(self, name):
    if name != MODULE:
        return _get_code(self, name)
    source = self.get_source(name)
    assert GUARD in source, "the guard has moved"
    return compile(source.replace(GUARD, REMOVED), self.path, "exec")


SourceFileLoader.get_code = _get_edited_code
