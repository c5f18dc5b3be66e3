"""What changed, passage by passage. Nothing is stored for it: it compares the revisions that the ledger keeps."""

from freshline_core.query.changes.edits import Edit, latest_edit

__all__ = ["Edit", "latest_edit"]
