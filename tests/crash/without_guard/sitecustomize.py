"""Removes one guard from every process under test, to show that the crash checker or the model test then fails.

Python runs this at start-up when the folder is on `PYTHONPATH`. It edits a module's source as the module is imported.
"""

import os
from importlib.machinery import SourceFileLoader

GUARDS = {
    "catch-up": (
        "freshline.query.retrieval",
        "now = follower.current()",
        "now = follower.snapshot or follower.current()",
    ),
    "revision-order": (
        "freshline.shards.document",
        "if revision < document.content_revision or revision <= document.tombstone_revision:",
        "if False:",
    ),
    "access": ("freshline.index.eligibility", "if mode.any():", "if False:"),
    "rejection": ("freshline.shards.document", "content = is_newest and", "content = False and"),
    "failed-parse": ("freshline.shards.batch", 'self._version["failed"] = True', "pass"),
    "erasure-marks": ("freshline.shards.gate", "if erasures.has_marks(connection, tenant):", "if False:"),
    "erasure-in-restore": ("freshline.audit.backup", "erasure.reapply(staged, copy)", "pass"),
    "configuration": (
        "freshline_serve.setup",
        "freshline_pipelines.rules import",
        "freshline.ledger.sources import declare_sources as",
    ),
}

_get_code = SourceFileLoader.get_code


def _get_edited_code(self, name):
    module, guard, removed = GUARDS[os.environ["WITHOUT_GUARD"]]
    if name != module:
        return _get_code(self, name)
    source = self.get_source(name)
    assert guard in source, "the guard has moved"
    return compile(source.replace(guard, removed), self.path, "exec")


if "WITHOUT_GUARD" in os.environ:
    SourceFileLoader.get_code = _get_edited_code
