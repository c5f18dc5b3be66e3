"""Reads a collection: documents, and questions with what answers them, in one file or in BEIR's layout."""

import csv
import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from freshline.errors import Invalid, describe

_COLUMNS = ["query-id", "corpus-id", "score"]

Line = TypeVar("Line", bound=BaseModel)


class Document(BaseModel):
    """A line of the corpus. A line of the queries has the same form."""

    model_config = ConfigDict(coerce_numbers_to_str=True, frozen=True, defer_build=True)

    id: str = Field(min_length=1, validation_alias=AliasChoices("_id", "id"))
    title: str | None = None
    text: str


class _Labelled(BaseModel):
    """A line of `questions.jsonl`."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    id: str | None = None
    question: str = Field(pattern=r"\S")
    documents: list[str]
    evidence: re.Pattern[str] | None = None
    answer: re.Pattern[str] | None = None


class Question(NamedTuple):
    id: str
    text: str
    gains: Mapping[str, float]
    """The relevant documents' grades, by id."""
    evidence: re.Pattern[str] | None = None
    """What a right passage of those documents holds."""
    answer: re.Pattern[str] | None = None
    """What a right answer holds."""

    def is_right(self, document: str, passage: str) -> bool:
        return document in self.gains and (not self.evidence or bool(self.evidence.search(passage)))


@dataclass(frozen=True)
class Collection:
    documents: Mapping[str, Document]
    questions: list[Question]
    files: Mapping[str, Path] = field(default_factory=dict)
    """Documents for the service to parse, by id. Both kinds are empty if the corpus was not read."""

    def is_answerable(self, question: Question) -> bool:
        return any(
            not (self.documents or self.files) or id in self.documents or id in self.files for id in question.gains
        )


def read_collection(folder: Path, split: str = "test", *, corpus: bool = True) -> Collection:
    """The questions in the order of their file."""
    labelled = folder / "questions.jsonl"
    questions, judged_in = (_read_questions(labelled), labelled) if labelled.is_file() else _read_beir(folder, split)
    files = _files(folder / "docs") if corpus and not (folder / "corpus.jsonl").is_file() else {}
    documents = _read_documents(_find(folder, "corpus.jsonl")) if corpus and not files else {}
    collection = Collection(documents, questions, files)
    if not any(map(collection.is_answerable, collection.questions)):
        raise Invalid(f"{judged_in} marks no document of the corpus as relevant; check that the ids match")
    return collection


def _files(root: Path) -> dict[str, Path]:
    files = {file.relative_to(root).as_posix(): file for file in sorted(root.rglob("*")) if file.is_file()}
    return {id: file for id, file in files.items() if "/." not in f"/{id}"}


def _read_questions(file: Path) -> list[Question]:
    return [
        Question(each.id or str(number), each.question, dict.fromkeys(each.documents, 1), each.evidence, each.answer)
        for number, (_, each) in enumerate(_parsed(file, _Labelled), 1)
    ]


def _read_beir(folder: Path, split: str) -> tuple[list[Question], Path]:
    """The queries that the split judges, and the file of its judgements."""
    unnamed = ["qrels.tsv"] if split == "test" else []
    judged_in = _find(folder, f"qrels/{split}.tsv", f"qrels.{split}.tsv", *unnamed)
    asked_in = _find(folder, f"queries.{split}.jsonl", "queries.jsonl")
    gains, queries = _read_judgements(judged_in), _read_documents(asked_in)
    if unknown := gains.keys() - queries.keys():
        raise Invalid(f"{judged_in} judges the query {min(unknown)!r}, which is not in {asked_in}")
    if blank := [id for id in gains if not queries[id].text.strip()]:
        raise Invalid(f"{asked_in}: the query {blank[0]!r} has no text")
    return [Question(id, query.text, gains[id]) for id, query in queries.items() if id in gains], judged_in


def _find(folder: Path, *names: str) -> Path:
    for name in names:
        if (folder / name).is_file():
            return folder / name
    raise Invalid(f"{folder} has no {' or '.join(names)}")


def _parsed(file: Path, shape: type[Line]) -> Iterator[tuple[str, Line]]:
    for place, line in _lines(file):
        try:
            yield place, shape.model_validate_json(line)
        except ValidationError as error:
            raise Invalid(f"{place}: {describe(error.errors())}") from None


def _read_documents(file: Path) -> dict[str, Document]:
    documents: dict[str, Document] = {}
    for place, document in _parsed(file, Document):
        if documents.setdefault(document.id, document) != document:
            raise Invalid(f"{place}: the id {document.id!r} is used twice")
    if not documents:
        raise Invalid(f"{file} is empty")
    return documents


def _read_judgements(file: Path) -> dict[str, dict[str, float]]:
    gains: dict[str, dict[str, float]] = {}
    for place, query, document, score in _judgements(file):
        try:
            grade = float(score)
        except ValueError:
            grade = math.nan
        if not math.isfinite(grade):
            raise Invalid(f"{place}: the score {score!r} is not a number such as 1 or 0.5")
        relevant = gains.setdefault(query, {})
        if grade > 0:
            relevant[document] = grade
    return gains


def _judgements(file: Path) -> Iterator[tuple[str, str, str, str]]:
    """A header may order the columns. Without one they are BEIR's three, or TREC's four."""
    header = None
    for place, line in _lines(file):
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter="\t" if "\t" in line else " "))]
        names = [cell.lower().replace("_", "-").replace(" ", "-") for cell in cells]
        if set(_COLUMNS) <= set(names):
            header = names
            continue
        columns = header or (["query-id", "iteration", "corpus-id", "score"] if len(cells) == 4 else _COLUMNS)
        query, document, score = (dict(zip(columns, cells, strict=False)).get(name) for name in _COLUMNS)
        if not (query and document and score) or any(cells[len(columns) :]):
            raise Invalid(f"{place}: expected {', '.join(_COLUMNS)}, separated by tabs")
        yield place, query, document, score


def _lines(file: Path) -> Iterator[tuple[str, str]]:
    """The lines that are not blank, each with its place for an error message."""
    try:
        with file.open("rb") as stream:
            encoding = json.detect_encoding(stream.read(4))
        with file.open(encoding=encoding) as stream:
            yield from ((f"{file}, line {n}", line.rstrip("\n")) for n, line in enumerate(stream, 1) if line.strip())
    except UnicodeError:
        raise Invalid(f"{file} is not UTF-8; save it as that") from None
    except OSError as error:
        raise Invalid(f"cannot read {file}: {error.strerror}") from None
