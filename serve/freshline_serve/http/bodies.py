"""Reading JSON without stopping the other callers.

A parser holds the interpreter until it is done, and takes time for each value far more than for each byte. So a body's
values are counted first, a slice at a time.
"""

import json
import re
from typing import Any

from freshline.api.common import MAX_BATCH_EVENTS, MAX_BATCH_VALUES
from freshline.errors import Invalid, TooLarge

_SLICE_CHARS = 2**17
_MAX_WITHDRAWAL_BYTES = 4 * 2**20
_UPSERT = re.compile(rb'"op"\s*:\s*"upsert"')


def limit_values(text: str, most: int, advice: str) -> None:
    """Keys count too. Each but the outermost follows a comma, colon or opening bracket that is not in a string."""
    if len(text) <= most:
        return
    values, in_string, carried = 0, False, ""
    for start in range(0, len(text), _SLICE_CHARS):
        plain = (carried + text[start : start + _SLICE_CHARS]).replace("\\\\", "").replace('\\"', "")
        carried = "\\" if plain.endswith("\\") else ""
        parts = plain.split('"')
        values += sum(map("".join(parts[in_string::2]).count, ",:[{"))
        in_string ^= len(parts) % 2 == 0
        if values > most:
            raise TooLarge(f"the body holds more than {most:,} values; {advice}")


def only_withdraws(body: bytes) -> bool:
    """Whether a batch has just deletes and changes of access. It chooses a queue, and is told without parsing."""
    return len(body) <= _MAX_WITHDRAWAL_BYTES and not _UPSERT.search(body)


def read_batch(body: bytes) -> list[Any]:
    try:
        text = body.decode(json.detect_encoding(body), "surrogatepass")
    except UnicodeError as error:
        raise Invalid(f"the body: it is not valid JSON ({error})") from None
    limit_values(text, MAX_BATCH_VALUES, f"send fewer events at a time, and at most {MAX_BATCH_EVENTS:,}")
    batch = parse(text, "the body")
    if not isinstance(batch, dict) or not isinstance(batch.get("events"), list):
        raise Invalid('events: expected {"events": [...]}')
    if unknown := next((key for key in batch if key != "events"), None):
        raise Invalid(f"{unknown[:100]}: unknown key")
    if len(batch["events"]) > MAX_BATCH_EVENTS:
        raise TooLarge(f"events: a batch holds up to {MAX_BATCH_EVENTS:,}")
    return list(batch["events"])


def parse(text: str, what: str) -> Any:
    """With the lenient parser, so that a broken string or a huge number is the fault of one event and not of all."""
    try:
        # Other threads get their turn whenever the parser calls back into Python.
        return json.loads(text, object_hook=lambda each: each, parse_int=lambda digits: int(digits))
    except RecursionError:
        raise Invalid(f"{what}: it is nested too deeply") from None
    except (ValueError, TypeError) as error:
        raise Invalid(f"{what}: it is not valid JSON ({error})") from None
