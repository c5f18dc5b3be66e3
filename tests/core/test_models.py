import json
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from freshline.errors import Invalid, Unavailable
from freshline_core.config import EmbeddingConfig, GeneratorConfig, RerankerConfig
from freshline_core.models import Embedder, Reranker, cache, prepare
from freshline_core.models.calibration import calibrate, load_probes
from freshline_core.models.pins import PINS, release_of

EMBEDDER, RERANKER = EmbeddingConfig().model, RerankerConfig().model
TEXTS = ["Refunds are paid within thirty days.", "The canteen serves soup at noon.", "", "退款 " * 2_000]


@pytest.fixture(scope="module")
def embedder():
    return Embedder(EMBEDDER)


@pytest.fixture(scope="module")
def reranker():
    return Reranker(RERANKER, threads=1)


def python(program, *arguments):
    done = subprocess.run([sys.executable, "-c", program, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_the_default_models_run_as_onnx_and_only_the_embedder_is_multilingual(embedder, reranker):
    for info in (embedder.info, reranker.info):
        assert (info.runtime, info.fallback_reason) == ("onnx", None)
        assert info.agreement > 0.99
        assert ("en" in info.calibration.languages, info.calibration.multilingual) == (True, info is embedder.info)
        assert pickle.loads(pickle.dumps(info)) == info
    assert (embedder.info.dimensions, embedder.info.max_tokens) == (384, 512)


def test_vectors_have_unit_length_and_follow_meaning(embedder):
    vectors = embedder.passages(TEXTS)
    assert (vectors.shape, vectors.dtype) == ((4, 384), np.float32)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert np.argmax(vectors @ embedder.query("when do I get my money back")) == 0
    assert embedder.passages([]).shape == (0, 384)


def test_results_depend_on_neither_neighbours_nor_threads(embedder, reranker):
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda text: embedder.passages([text])[0], TEXTS * 2))
        scores = list(pool.map(lambda text: reranker.scores("refund", [text])[0], TEXTS * 2))
    assert np.array_equal(alone, embedder.passages(TEXTS * 2))
    assert scores == reranker.scores("refund", TEXTS * 2)


def test_the_reranker_prefers_the_answer(reranker):
    answering, other = reranker.scores("when are refunds paid", TEXTS[:2])
    assert answering > other


def test_prepared_models_need_neither_torch_nor_the_hub(embedder):
    program = """
import sys
from freshline_core.models import Embedder
light = "onnxruntime" not in sys.modules
Embedder(sys.argv[1]).query("hello")
print(light, sorted({"torch", "transformers", "huggingface_hub", "ray"} & set(sys.modules)))
"""
    assert python(program, EMBEDDER) == "True []"


ON_TORCH = """
import json, sys
import numpy as np, torch
from freshline_core.models import Calibration, DeviceError, Embedder, cache, export, gpu
from freshline_core.models.runtimes import unit_length

def refuse(*_):
    raise RuntimeError("no such operator")

def failure(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except DeviceError as error:
        return str(error)

name, texts = sys.argv[1], json.loads(sys.argv[2])
export.write_graph, cache._export = refuse, export.main
export.calibrate = lambda _: Calibration(0, 1, (), False)
embedder, folder = Embedder(name), cache.locate(name, "embedder")[0]
model, on_cpu, info = embedder._run._model, embedder._run, embedder.info
gpu._BATCH_TOKENS, gpu.samples = 600, lambda kind: texts[:2]
batched = gpu.checked(gpu.BatchRuntime(model, folder, info), on_cpu, info)
seen = {"info": [info.runtime, info.version, info.fallback_reason], "alone": embedder.passages(texts[:1]).tolist()}
seen["batched"] = unit_length(batched(texts)).tolist()
seen["absent"] = torch.cuda.is_available() or failure(Embedder, name, device="cuda")
seen["different"] = failure(gpu.checked, batched, lambda *given: -on_cpu(*given), info)
next(model.parameters()).data[:] = float("nan")
seen["overflowing"] = failure(batched, texts[:1])

# A checkpoint without a pooler, which is then drawn at random.
model.transformers_model.pooler = None
next(model.parameters()).data.zero_()
model.save(sys.argv[3], create_model_card=False)
seen["digests"] = [export._digest(export._steady(sys.argv[3], "embedder"), ("", "")) for _ in range(2)]
print(json.dumps(seen))
"""


@pytest.fixture(scope="module")
def on_torch(tmp_path_factory):
    """All that needs torch, in one process. The GPU's batches run there on the CPU."""
    original = cache.locate(EMBEDDER, "embedder")[0] / cache.ORIGINAL
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FRESHLINE_MODELS", str(tmp_path_factory.mktemp("models")))
        return json.loads(python(ON_TORCH, original, json.dumps(TEXTS), tmp_path_factory.mktemp("poolerless")))


def test_a_model_that_cannot_be_exported_runs_on_torch(embedder, on_torch):
    assert on_torch["info"] == ["torch", embedder.info.version, "no such operator"]
    assert on_torch["alone"][0] @ embedder.query(TEXTS[0]) > 0.98


def test_weights_that_a_checkpoint_lacks_do_not_change_its_digest(on_torch):
    assert on_torch["digests"][0] == on_torch["digests"][1]


def test_padded_batches_give_each_text_its_own_vector(embedder, on_torch):
    assert (np.sum(on_torch["batched"] * embedder.passages(TEXTS), axis=1) > 0.96).all()


def test_a_gpu_that_cannot_be_trusted_says_why(on_torch):
    assert on_torch["absent"] is True or "no CUDA device" in on_torch["absent"]
    assert "agrees with the CPU to -1.000" in on_torch["different"]
    assert "overflows in half precision" in on_torch["overflowing"]


def test_a_folder_without_a_model_is_refused_and_leaves_no_entry(tmp_path, monkeypatch):
    monkeypatch.setenv("FRESHLINE_MODELS", str(tmp_path / "models"))
    (tmp_path / "empty").mkdir()
    with pytest.raises(Invalid, match=r"cannot load the embedder '.*empty': \w+"):
        prepare(str(tmp_path / "empty"), "embedder")
    assert not any(path.is_dir() for path in (tmp_path / "models").iterdir())


def test_callers_at_the_same_moment_export_once(embedder, tmp_path, monkeypatch):
    exports = []

    def export(name, kind, draft, origin):
        exports.append(name)
        (draft / cache.INFO).write_text(embedder.info.to_json())

    monkeypatch.setenv("FRESHLINE_MODELS", str(tmp_path))
    monkeypatch.setattr(cache, "_export", export)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: prepare("some/model", "embedder"), range(8))) == {embedder.info}
    assert exports == ["some/model"]
    with pytest.raises(Unavailable, match="damaged"):
        Embedder("some/model")


def test_a_cache_that_cannot_be_written_names_the_remedy(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("FRESHLINE_MODELS", str(tmp_path / "file"))
    with pytest.raises(Unavailable, match="FRESHLINE_MODELS"):
        prepare(EMBEDDER, "embedder")


@pytest.mark.parametrize(
    ("known", "languages", "multilingual"),
    [({"zh"}, ("zh",), False), ({"typical", "en", "de", "es", "fr"}, ("en", "de", "es", "fr"), True)],
)
def test_calibration_finds_the_languages_and_the_scale(known, languages, multilingual):
    answers = {pair for name, pairs in load_probes().items() if name in known for pair in pairs}
    calibration = calibrate(
        lambda queries, texts: np.array([[7 + 2 * ((q, t) in answers) for t in texts] for q in queries])
    )
    assert (calibration.languages, calibration.multilingual) == (languages, multilingual)
    assert (calibration.scale(7), calibration.scale(9)) == (0, 1)


def test_each_kind_of_cpu_gets_its_own_graph_from_one_download(embedder, tmp_path, monkeypatch):
    origins = []

    def export(name, kind, draft, origin):
        origins.append(origin)
        (draft / cache.ORIGINAL).mkdir()
        (draft / cache.INFO).write_text(embedder.info.to_json())

    monkeypatch.setenv("FRESHLINE_MODELS", str(tmp_path))
    monkeypatch.setattr(cache, "_export", export)
    folders = []
    for saturates in (False, True, False):
        monkeypatch.setattr(cache, "products_saturate", lambda saturates=saturates: saturates)
        folders.append(cache.locate("some/model", "embedder")[0])
    assert folders[0] == folders[2] != folders[1]
    assert origins == ["some/model", str(folders[0] / cache.ORIGINAL)]


def test_the_default_models_are_pinned_to_what_they_prepare_as():
    defaults = RerankerConfig()
    kinds = {EMBEDDER: "embedder", RERANKER: "reranker", defaults.strong_model: "reranker"}
    for name, kind in (
        kinds | {defaults.reading_model: "reader", GeneratorConfig(url="", model="").support_model: "entailer"}
    ).items():
        assert re.fullmatch("[0-9a-f]{40}", release_of(name)[1])
        assert prepare(name, kind).version == PINS[name].version
    assert (release_of("some/model@v2"), release_of("some/model")) == (("some/model", "v2"), ("some/model", None))


@pytest.mark.parametrize("is_pinned", [True, False])
def test_what_was_prepared_without_a_pin_serves_only_if_it_is_the_same(embedder, tmp_path, monkeypatch, is_pinned):
    versions = [embedder.info.version, embedder.info.version if is_pinned else "other"]

    def export(name, kind, draft, origin):
        (draft / cache.INFO).write_text(replace(embedder.info, version=versions.pop()).to_json())

    monkeypatch.setenv("FRESHLINE_MODELS", str(tmp_path))
    monkeypatch.setattr(cache, "_export", export)
    with monkeypatch.context() as earlier:
        earlier.setattr(cache, "PINS", {})
        prepare(EMBEDDER, "embedder")
    assert (prepare(EMBEDDER, "embedder"), len(versions)) == (embedder.info, is_pinned)
