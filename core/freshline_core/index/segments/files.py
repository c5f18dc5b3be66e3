"""A segment as a file: one Arrow IPC record with a list column for each of its arrays, read without copying."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from freshline_core.index.segments.manifest import SegmentFile
from freshline_core.index.segments.segment import Passages, Segment, Vectors, Versions
from freshline_core.layout import Shard

_PARTS = {"versions.": Versions, "passages.": Passages, "vectors.": Vectors}


def encode(segment: Segment) -> memoryview:
    columns = {name: _as_list(array) for name, array in arrays(segment).items()}
    record = pa.RecordBatch.from_arrays([*columns.values()], [*columns])
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, record.schema) as writer:
        writer.write(record)
    return memoryview(sink.getvalue())


def decode(data: Any, shard: Shard, file: SegmentFile) -> Segment:
    """`data` is the file's bytes, or a map of them."""
    record = pa.ipc.open_file(pa.py_buffer(data)).get_batch(0)
    found = {name: np.from_dlpack(record[name].values) for name in record.schema.names}
    found["vectors.matrix"] = found["vectors.matrix"].reshape(file.vectors, -1 if file.vectors else 0)
    return Segment(shard, file.stretch, *(_assemble(kind, found, prefix) for prefix, kind in _PARTS.items()))


def arrays(segment: Segment) -> dict[str, NDArray[Any]]:
    named = zip(_PARTS, segment.parts, strict=True)
    return {name: array.ravel() for prefix, part in named for name, array in _arrays(part, prefix)}


def _as_list(array: NDArray[Any]) -> Any:
    values = pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), len(array), [None, pa.py_buffer(array)])
    ends = pa.py_buffer(np.array([0, len(array)], np.int64))
    return pa.Array.from_buffers(pa.large_list(values.type), 1, [None, ends], children=[values])


def _arrays(value: Any, prefix: str) -> Iterator[tuple[str, NDArray[Any]]]:
    for field in fields(value):
        inner = getattr(value, field.name)
        if is_dataclass(inner):
            yield from _arrays(inner, f"{prefix}{field.name}.")
        else:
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
