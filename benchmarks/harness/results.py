"""The results file, which holds the latest outcome of each scenario, and its table."""

import platform
from datetime import UTC, datetime
from importlib.metadata import distributions
from pathlib import Path

import psutil
from pydantic import BaseModel, Field, TypeAdapter, field_serializer

from benchmarks.harness.figures import Figure
from benchmarks.scenarios import NAMES

_LIBRARIES = ("freshline", "ray", "onnxruntime", "torch", "sentence-transformers")
_PEERS = ("lancedb", "langchain-core", "llama-index-core")


def _machine() -> str:
    memory_gb = psutil.virtual_memory().total / 1e9
    return f"{platform.system()} {platform.machine()}, {psutil.cpu_count()} cores, {memory_gb:.0f} GB"


def _versions() -> dict[str, str]:
    return {name: found.version for name in (*_LIBRARIES, *_PEERS) for found in distributions(name=name)}


class Outcome(BaseModel):
    quick: bool
    started_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    seconds: int = 0
    machine: str = Field(default_factory=_machine)
    versions: dict[str, str] = Field(default_factory=_versions)
    figures: list[Figure] = []
    error: str | None = None

    @field_serializer("figures")
    def _with_names(self, figures: list[Figure]) -> list[dict[str, object]]:
        return [figure._asdict() for figure in figures]


Results = dict[str, Outcome]
_RESULTS = TypeAdapter(Results)


def read(file: Path) -> Results:
    return _RESULTS.validate_json(file.read_bytes()) if file.exists() else {}


def merge(file: Path, scenario: str, outcome: Outcome) -> None:
    results = read(file) | {scenario: outcome}
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(_RESULTS.dump_json({name: results[name] for name in NAMES if name in results}, indent=2) + b"\n")


def markdown(results: Results) -> str:
    rows = [["Work", "Measured", "Compared with", "Ratio", "Target", "Result", "Method"], ["---"] * 7]
    for name, outcome in results.items():
        remark = "quick run: sizes too small to mean anything" if outcome.quick else outcome.machine
        failure = " ".join((outcome.error or "").split())
        rows.append([f"**{name}**", "", "", "", "", "**failed**" if failure else "", failure or remark])
        rows += map(_row, outcome.figures)
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _row(figure: Figure) -> list[str]:
    return [
        figure.work,
        figure.spelled(),
        f"{figure.baseline.name}: {figure.spelled(figure.baseline.value)}" if figure.baseline else "",
        figure.spelled_factor(),
        figure.target.spelled() if figure.target else "",
        {True: "met", False: "**missed**", None: ""}[figure.met],
        figure.method,
    ]
