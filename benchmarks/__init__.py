"""Freshline through HTTP, beside its peers and its floors. Run `python -m benchmarks --help`."""

import os

# Set here because every process of a run, the peers' included, imports this first.
os.environ.update(
    DO_NOT_TRACK="1",
    HF_HUB_DISABLE_PROGRESS_BARS="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    LANGCHAIN_TRACING_V2="false",
    LANGSMITH_TRACING="false",
    ORT_DISABLE_TELEMETRY="1",
)
