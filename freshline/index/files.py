"""A segment as a file: one Arrow IPC record with a list column for each of its arrays, read without copying."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from freshline.index.segment import Segment
from freshline.index.span import Span


def encode(segment: Segment) -> memoryview:
    columns = {
        name: pa.LargeListArray.from_arrays([0, array.size], pa.array(array.ravel()))
        for name, array in _arrays(segment, "")
    }
    record = pa.record_batch(columns)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, record.schema) as writer:
        writer.write(record)
    return memoryview(sink.getvalue())


def decode(data: bytes, span: Span) -> Segment:
    record = pa.ipc.open_file(pa.py_buffer(data)).get_batch(0)
    arrays = {name: record[name].values.to_numpy() for name in record.schema.names}
    rows = len(arrays["vectors.number"])
    arrays["vectors.matrix"] = arrays["vectors.matrix"].reshape(rows, -1 if rows else 0)
    arrays |= {name: array.copy() for name, array in arrays.items() if name.endswith(".until")}  # Written later.
    segment: Segment = _assemble(Segment, arrays | {"span": span}, "")
    return segment


def _arrays(value: Any, prefix: str) -> Iterator[tuple[str, NDArray[Any]]]:
    for field in fields(value):
        inner = getattr(value, field.name)
        if is_dataclass(inner):
            yield from _arrays(inner, f"{prefix}{field.name}.")
        elif isinstance(inner, np.ndarray):
            yield prefix + field.name, inner


def _assemble(kind: Any, values: dict[str, Any], prefix: str) -> Any:
    return kind(
        *(
            _assemble(field.type, values, f"{prefix}{field.name}.")
            if is_dataclass(field.type)
            else values[prefix + field.name]
            for field in fields(kind)
        )
    )
