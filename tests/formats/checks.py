"""All that a released version held is still there."""

from freshline_core.audit.answers.log import find_answers, full_record, load_answer
from freshline_core.audit.erasure.erase import get_erasure
from freshline_core.audit.history import history
from freshline_core.audit.integrity.verify import verify
from freshline_core.ledger.schema.tables import receipts
from freshline_core.ledger.tokens import authenticate
from freshline_core.ledger.versions.evidence import hydrate, text_of
from tests.core.world import TENANT, upsert
from tests.formats.make import PRINCIPALS

_WORKED_OUT_ANEW = ("staleness_s", "score", "served_at", "visibility_s", "detection_s", "ledger_id", "fate", "later")


def assert_holds(found, saved, path=""):
    """`found` may say more."""
    if isinstance(saved, dict):
        for name in saved.keys() - set(_WORKED_OUT_ANEW):
            assert_holds(found[name], saved[name], f"{path}.{name}")
    elif isinstance(saved, list):
        assert len(found) == len(saved), path
        for place, pair in enumerate(zip(found, saved, strict=True)):
            assert_holds(*pair, f"{path}[{place}]")
    else:
        assert found == saved, path


def assert_whole(world, replies):
    ledger = world.ledger
    for fields, saved in (({}, replies["now"]), ({"as_of": replies["moment"]}, replies["then"])):
        found = [world.search(filters={}, k=100, principals=each, **fields).evidence for each in PRINCIPALS]
        kept = [[each for each in page if "zanzibar" not in each["text"]] for page in saved]
        assert_holds([[each.model_dump(mode="json") for each in page] for page in found], kept)
    asked = world.search("How much is the bee film?")
    record = full_record(ledger, load_answer(ledger, TENANT, asked.answer_id))
    assert (asked.evidence[0].id, record.versions["embedder"]) == ("de", replies["status"]["embedding_model"])
    assert all(each.dense is not None for each in record.candidates), "the vectors are there"
    assert world.texts(filters={}, tenant="other") == ["Another tenant's note."]

    for saved in replies["histories"]:
        assert_holds(history(ledger, TENANT, saved["source"], saved["id"]).model_dump(mode="json"), saved)
    for saved in replies["records"]:
        record = full_record(ledger, load_answer(ledger, TENANT, saved["answer_id"]))
        kept = ("query", "status", "principals", "evidence", "withheld", "ledger", "watermarks", "versions")
        assert_holds(record.model_dump(mode="json"), {name: saved[name] for name in kept})
        again = world.replay(record)
        if any(each.fate == "erased" for each in record.citations):
            assert (again.identical, "erased" in again.missing[0]) == (None, True)
        else:
            assert again.identical, again
    for each in find_answers(ledger, TENANT, None, limit=1_000).answers:
        assert "never-sent" not in str(load_answer(ledger, TENANT, each.answer_id).asked)
    with ledger.database.read() as connection:
        assert "colour" not in str(connection.execute(receipts.select()).all())
    for saved in replies["erasures"]:
        assert_holds(get_erasure(ledger, TENANT, saved["erasure_id"]).model_dump(mode="json"), saved)
    assert {tenant: authenticate(ledger, token).tenant for tenant, token in replies["tokens"].items()} == {
        "default": "default",
        "other": "other",
    }
    for name, saved in replies["status"]["sources"].items():
        kept = ("documents", "passages", "quarantined", "watermark", "last_scan")
        assert_holds(world.status(name).model_dump(mode="json"), {each: saved[each] for each in kept})

    shown = load_answer(ledger, TENANT, world.search("carry over days").answer_id).served[0]
    (hit,) = hydrate(ledger, TENANT, [shown[:2]])
    assert text_of(ledger, TENANT, hit)[hit.start : hit.end] == hit.text

    late = [upsert("fr", "Late.", 2), upsert("secret", "Again.", 2), upsert("de", "Bee film, free.", 3)]
    assert world.send(*late) == ["superseded", "rejected", "applied"]
    world.compact()
    assert verify(ledger, world.store, replies["status"]["ledger"]["hash"]).damage == []
