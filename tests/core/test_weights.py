"""One name may come to stand for other weights. Their vectors never meet the former's."""

import json
import shutil
from dataclasses import replace
from functools import lru_cache, partial
from types import SimpleNamespace

import pytest

from freshline.errors import Conflict
from freshline_core.config import Config, EmbeddingConfig
from freshline_core.embedding.choice import adopt_model, get_choice
from freshline_core.embedding.queue import embed_next, queued
from freshline_core.embedding.weights import confirm_model, model_for, open_embedder
from freshline_core.models import cache
from freshline_core.query.retrieval.retriever import Retriever
from tests.core.world import MODEL, World, upsert
from tests.formats import RELEASED, unpack
from tests.formats.checks import assert_whole


@pytest.fixture
def rebuild(tmp_path, monkeypatch):
    """As when an image is built again: the cache is new, and has whatever the name then gives."""
    real, info = cache.locate(MODEL, "embedder")
    built = SimpleNamespace()

    def export(name, kind, draft, origin):
        for file in (cache.GRAPH, cache.TOKENIZER):
            (draft / file).symlink_to(real / file)
        (draft / cache.INFO).write_text(replace(info, **built.changes).to_json())
        pooling = shutil.copytree(real / cache.ORIGINAL / "1_Pooling", draft / cache.ORIGINAL / "1_Pooling")
        if built.pooling:
            (pooling / "config.json").write_text(json.dumps({"pooling_mode": built.pooling}))

    def rebuild(pooling=None, **changes):
        built.changes, built.pooling = changes, pooling
        shutil.rmtree(tmp_path / "models", ignore_errors=True)
        monkeypatch.setenv("FRESHLINE_MODELS", str(tmp_path / "models"))
        monkeypatch.setattr(cache, "_export", export)

    return rebuild


def start(world, **embedding):
    config = world.config.model_copy(update={"embedding": EmbeddingConfig(**embedding)})
    is_embedded_again = confirm_model(world.ledger, config, adopt_model(world.ledger, config))
    world.restart()
    world.open_embedder = lru_cache(partial(open_embedder, world.ledger))
    world.retriever = Retriever(world.ledger, world.replica, world.open_embedder)
    return is_embedded_again


def embed(world):
    model = get_choice(world.ledger).active
    return embed_next(world.ledger, model, world.open_embedder(model).passages, 500)


@pytest.fixture
def loaded(world):
    start(world)
    world.send(upsert("a", "Refunds are paid within thirty days."), upsert("b", "The canteen serves soup at noon."))
    assert embed(world) == 2
    world.compact()
    return world


@pytest.mark.parametrize("change", [{"version": "other"}, {"pooling": "mean"}])
def test_a_changed_model_is_refused_at_a_start_and_on_any_node(loaded, rebuild, change):
    before = get_choice(loaded.ledger)
    rebuild(**change)
    with pytest.raises(Conflict, match="has changed since this data was embedded"):
        start(loaded)
    with pytest.raises(Conflict, match="give every node the same model"):
        open_embedder(loaded.ledger, MODEL)
    assert get_choice(loaded.ledger) == before


def test_another_export_of_the_same_weights_is_no_change(loaded, rebuild, monkeypatch):
    rebuild(agreement=0.985)
    saturate = cache.products_saturate()
    monkeypatch.setattr(cache, "products_saturate", lambda: not saturate)
    assert not start(loaded)
    assert not start(loaded, model=f"{MODEL}@abc")
    assert (get_choice(loaded.ledger).active, get_choice(loaded.ledger).name_of(MODEL)) == (MODEL, f"{MODEL}@abc")


def test_data_can_be_embedded_again_and_is_searched_by_words_meanwhile(loaded, rebuild):
    paraphrase = {"query": "get my money back", "min_relevance": 0}
    assert loaded.ids(**paraphrase)[0] == "a"
    rebuild(version="other")
    assert start(loaded, on_change="reembed")
    assert (loaded.ids(**paraphrase), loaded.ids("refunds")) == ([], ["a"])
    assert embed(loaded) == 2
    loaded.compact()
    assert loaded.ids(**paraphrase)[0] == "a"
    assert not start(loaded, model=MODEL)
    assert get_choice(loaded.ledger).ever_used == {MODEL, f"{MODEL}#other-cls"}
    rebuild()
    assert start(loaded, on_change="reembed")
    assert (get_choice(loaded.ledger).active, queued(loaded.ledger, MODEL)) == (MODEL, 0)


def test_a_reindex_to_a_changed_model_of_the_same_name_has_its_own_vectors(loaded, rebuild):
    assert model_for(loaded.ledger, MODEL) == MODEL
    rebuild(version="other")
    assert model_for(loaded.ledger, MODEL) != MODEL


@pytest.mark.parametrize("format", RELEASED)
def test_released_data_learns_its_digest_and_keeps_its_vectors(format, tmp_path):
    replies, clock = unpack(f"{format}/folder.tar.xz", tmp_path)
    world = World(Config(base=tmp_path, data=tmp_path / "data"), clock)
    assert not start(world)
    choice = get_choice(world.ledger)
    assert (choice.digest_of(choice.active), choice.earlier) == (cache.digest_of(choice.active), [])
    world.reopen()
    assert_whole(world, replies)


def test_released_data_with_another_models_vectors_is_embedded_again(world):
    world.send(upsert("a", "Refunds are paid within thirty days."))
    world.embed()
    world.ledger.put_setting("embedding", {"active": MODEL, "building": None, "earlier": [], "abandoned": []})
    assert start(world)
    assert world.open_embedder(MODEL).info.calibration.languages == ()
    assert embed(world) == 1
