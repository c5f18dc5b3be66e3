"""A request that arrives while a long batch is being committed comes after it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.core.world import access, delete, upsert
from tests.running import eventually


@pytest.mark.parametrize(
    ("later", "texts"), [(delete("d"), []), (access("d", []), []), (upsert("d", "Newer."), ["Newer."])]
)
def test_an_earlier_upsert_does_not_undo_it(api, later, texts):
    filler = (upsert(str(number), f"Filler {number}. " * 150) for number in range(900))
    with ThreadPoolExecutor(1) as pool:
        batch = pool.submit(api.send, "kb", *filler, upsert("d", "Older.", allow=["red"]))
        eventually(lambda: api.ids(filters={"$id": "0"}), pause_s=0.01)
        assert api.send("kb", later)[0]["outcome"] == "applied"
        batch.result()
    assert [each["text"] for each in api.search(filters={"$id": "d"}, principals=["red"])["evidence"]] == texts
    api.call("DELETE", "/v1/sources/kb")  # So that nothing of it is left to embed.
