"""Submitting backfills and reindexes as Ray jobs, and following them."""

import pickle
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any

from freshline.api.admin import Job
from freshline.errors import Conflict, NotFound, Unavailable
from freshline_cluster import ray_internals
from freshline_core.config import Config
from freshline_core.embedding.choice import get_choice
from freshline_core.embedding.queue import vectors_pending
from freshline_core.freshness.progress import load_of, move_to
from freshline_core.ledger.documents.current import passage_count
from freshline_core.ledger.ledger import Ledger

APPLICATION = "freshline"
_STAGES = {"listing": "listing", "reading": "reading documents", "embedding": "embedding passages"}

dashboard_url = cache(ray_internals.dashboard_url)


def publish_config(config: Config) -> None:
    """In Ray's own store, so that a job needs no arguments but what it is to do."""
    ray_internals.put_value(APPLICATION, "settings", pickle.dumps(config))


def published_config() -> Config:
    if not (stored := ray_internals.get_value(APPLICATION, "settings")):
        raise NotFound("Freshline is not deployed on this cluster; give the job its settings with --config")
    config: Config = pickle.loads(stored)
    return config


@contextmanager
def _reachable() -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:
        raise Unavailable(f"Ray's job service cannot be used ({type(error).__name__})") from None


class Jobs:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    @cached_property
    def _client(self) -> Any:
        from ray.job_submission import JobSubmissionClient

        if not (url := dashboard_url()):
            raise Unavailable("jobs need Ray's dashboard, and this cluster runs without it")
        return JobSubmissionClient(url)

    def submit(self, tenant: str, kind: str, subject: str) -> Job:
        """A job that is already doing the same is returned instead of a second."""
        about = {"tenant": tenant, "kind": kind, "subject": subject}
        with _reachable():
            for job in self._client.list_jobs():
                if job.metadata and not job.status.is_terminal() and job.metadata.get("kind") == kind:
                    if about.items() <= job.metadata.items():
                        return self._describe(job)
                    if kind == "reindex":
                        raise Conflict(f"job {job.submission_id} is moving the data to another model; cancel it first")
            command = shlex.join([sys.executable, "-m", "freshline_cluster.job", "--", kind, subject])
            job_id = self._client.submit_job(entrypoint=command, metadata=about)
        return self.get(tenant, job_id)

    def get(self, tenant: str, job_id: str) -> Job:
        with _reachable():
            return self._describe(self._find(tenant, job_id))

    def cancel(self, tenant: str, job_id: str) -> Job:
        with _reachable():
            self._client.stop_job(self._find(tenant, job_id).submission_id)
        return self.get(tenant, job_id)

    def _find(self, tenant: str, job_id: str) -> Any:
        for job in self._client.list_jobs():
            if job.submission_id == job_id and (job.metadata or {}).get("tenant") == tenant:
                return job
        raise NotFound("there is no job with that id")

    def _describe(self, job: Any) -> Job:
        url = f"{dashboard_url()}/#/jobs/{job.submission_id}"
        described = Job(job_id=job.submission_id, state=job.status.value.lower(), dashboard_url=url)
        if described.state == "failed":
            described.message = (job.message or "").strip().rpartition("\n")[2]  # The job's own last word.
        elif described.state != "stopped":
            self._add_progress(described, **{name: job.metadata[name] for name in ("tenant", "kind", "subject")})
        return described

    def _add_progress(self, job: Job, tenant: str, kind: str, subject: str) -> None:
        ledger = self._ledger
        work = move_to(ledger, get_choice(ledger).models[-1]) if kind == "reindex" else load_of(ledger, tenant, subject)
        if job.state == "succeeded" and kind == "backfill":
            if work and work.stage == "reading" and work.total:
                job.message = f"the service is still reading {work.total - work.done:,} of {work.total:,} documents"
            total = passage_count(ledger, tenant, subject)
            job.stage, job.done, job.total = (
                _STAGES["embedding"],
                total - vectors_pending(ledger, tenant, subject),
                total,
            )
        elif work:
            job.stage, job.done, job.total = _STAGES[work.stage], work.done, work.total
            job.per_second, job.eta_s = work.per_second, work.eta_s
