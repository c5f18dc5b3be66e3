"""Sources that are large enough for Ray Data, and still cheap to embed."""

import os

import orjson
import pyarrow
import pyarrow.parquet

from freshline_pipelines.connectors.common.rows.parts import JsonLines, Parquet

OTHER_MODEL = "intfloat/e5-small-v2"
FILMS = 240
UNWATCHED_FOLDER = {"kind": "folder", "watch": False, "interval": "1h"}
TABLE = {
    "kind": "table",
    "key": "id",
    "ignore": "poster",
    "columns": {"text": "plot", "allow": "who"},
    "interval": "1h",
}


def write_notes(folder, count, distinct):
    for number in range(count):
        (folder / f"{number}.md").write_text(f"# Note\n\nShelf s{number % distinct}x is full.")


def write_films(path, first_plot="Film f0x is a comedy."):
    """Its posters make it large. The last row repeats the second one's key, for fewer principals."""
    is_parquet = path.suffix == ".parquet"
    poster_bytes = (Parquet if is_parquet else JsonLines).large_bytes // FILMS
    rows = [{"id": f"f{n}", "plot": f"Film f{n}x is a comedy." if n else first_plot} for n in (*range(FILMS), 1)]
    for row in rows:
        row |= {"who": "blue" if row is rows[-1] else "red,blue", "poster": os.urandom(poster_bytes).hex()}
    if is_parquet:
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path, row_group_size=FILMS // 2)
    else:
        path.write_bytes(b"\n".join(map(orjson.dumps, rows)))


def film(api, number, principal):
    found = api.search(f"f{number}x", filters={"id": f"f{number}"}, principals=[principal], min_relevance=0)
    return [each["text"] for each in found["evidence"]]
