"""`freshline eval` against the real service."""

import json

import pytest

from freshline_serve.cli import main

DOCUMENTS = {
    "kayaks": "Kayaks may be carried on the upper deck for a fee of twelve euros.",
    "canteen": "The canteen serves soup and sandwiches until three in the afternoon.",
    "fog": "In thick fog all sailings are cancelled and tickets stay valid.",
}
QUERIES = {"q1": "What is the fee for kayaks?", "q2": "Are sailings cancelled in fog?", "q3": "Who composed Tosca?"}


@pytest.fixture
def folder(tmp_path):
    for name, texts in {"corpus.jsonl": DOCUMENTS, "queries.jsonl": QUERIES}.items():
        (tmp_path / name).write_text("\n".join(json.dumps({"_id": id, "text": text}) for id, text in texts.items()))
    (tmp_path / "qrels.tsv").write_text("q1\tkayaks\t1\nq2\tfog\t1\nq3\tfog\t0\n")
    return tmp_path


@pytest.fixture
def run(service, folder, capsys, monkeypatch):
    def run(token, *options, code=0):
        monkeypatch.setenv("FRESHLINE_TOKEN", token)
        returned = main(["eval", str(folder), "--url", service.url, "--budget-ms", "20000", *options])
        output = capsys.readouterr()
        assert returned == code, output
        return output.out or output.err

    return run


def test_a_corpus_is_measured_apart_from_the_users_data_and_can_be_measured_again(service, run):
    sources = service.root.call("GET", "/v1/status")["sources"].keys()
    report = json.loads(run(service.token, "--json"))
    assert (report["questions"], report["candidate_recall"]["1"], report["ndcg_at_10"]) == (3, 1, 1)
    assert (report["citation_precision"], report["answers"]["right"], report["failures"]) == (1, 1, [])
    assert report["abstention_answerable"]["rate"] == 0
    assert report["abstention_unanswerable"]["by_status"] == {"no-relevant-evidence": 1}
    assert report["queue_ms"]["p95"] <= report["latency_ms"]["p95"]
    assert report["newest_citation_age_s"]["p50"] >= 0

    assert service.root.call("GET", "/v1/status")["sources"].keys() == sources
    assert "kayaks" not in service.root.ids(QUERIES["q1"], min_relevance=0)
    assert ["nDCG@10", "1.000"] in map(str.split, run(service.token, "--no-answers").splitlines())


def test_an_existing_source_is_searched_as_it_is(api, folder, run):
    api.send("kb", {"op": "upsert", "id": "kayaks", "text": DOCUMENTS["kayaks"]})
    (folder / "corpus.jsonl").unlink()
    report = json.loads(run(api.token, "--source", "kb", "--json"))
    assert (report["candidate_recall"]["100"], report["ndcg_at_10"]) == (0.5, 0.5)


def test_loading_needs_the_root_token(api, run):
    assert "needs the root token" in run(api.token, code=1)
