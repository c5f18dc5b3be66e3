"""Proving and forgetting: history, the answer log, erasure, retention, verification and backups."""
