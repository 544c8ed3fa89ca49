import hashlib
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants

from invindex import ModelError, SearchConfig
from pipelines.embedding import model as models
from pipelines.embedding.files import ModelFiles
from pipelines.embedding.model import Model, configured_model
from tests.tiny_model import write_model


def model(name):
    return Model(ModelFiles(str(name), Path()))


def cosines(model, first, *others):
    vectors = model.embed([first, *others])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return (vectors[1:] @ vectors[0]).tolist()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A model hub on loopback that serves the folders under `hub.folder`, and an empty cache."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.asked.append(self.path)
            file = server.folder / self.path[1:].replace("/resolve/main", "").replace("/resolve/" + "0" * 40, "")
            body = file.read_bytes() if file.is_file() else b""
            self.send_response(server.refusal or (200 if body else 404))
            headers = {"X-Repo-Commit": "0" * 40, "ETag": hashlib.sha256(body).hexdigest(), "Content-Length": len(body)}
            for name, value in (
                headers | ({} if body or server.refusal else {"X-Error-Code": "EntryNotFound"})
            ).items():
                self.send_header(name, value)
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.asked, server.refusal = tmp_path / "hub", [], None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", tmp_path / "assets")
        monkeypatch.setattr(models, "RETRY", 0)
        write_model(server.folder / "tiny/model")
        yield server
        server.shutdown()


def test_the_default_model_knows_what_words_mean():
    """The one test of the real model."""
    real = model(SearchConfig().model)
    try:
        real.fetch(print)
    except ModelError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    right, wrong = cosines(real, "how do I delete a folder", "Remove a directory tree.", "Fold a paper plane.")
    assert right > 0.4 and right > wrong + 0.2
    assert real.languages == {"en"}
    assert np.array_equal(real.embed(["a text", "another " * 1000, ""])[0], real.embed(["a text"])[0])


def test_a_model_is_fetched_once_with_one_line_and_never_by_a_search(hub):
    searching, said = model("tiny/model"), []
    with pytest.raises(ModelError, match="has not been fetched yet: run `firkin embed`"):
        searching.embed(["car"])
    assert not hub.asked
    model("tiny/model").fetch(said.append)
    hub.asked.clear()
    model("tiny/model").fetch(said.append)
    assert said == ["fetching the sentence model tiny/model (0 MB), once"] and not hub.asked
    assert cosines(searching, "Car", "automobile", "doctor") == pytest.approx([1, 0], abs=0.15)
    assert searching.stamp == model(hub.folder / "tiny/model").stamp != model(write_model(Path("b"), seed=1)).stamp


def test_why_a_fetch_failed_is_known_to_other_processes(hub):
    hub.refusal = 403
    for attempt in (lambda model: model.fetch(print), lambda model: model.embed(["car"])):
        with pytest.raises(ModelError, match=r"tiny/model could not be fetched \(.*403"):
            attempt(model("tiny/model"))
    hub.refusal = None
    with pytest.raises(ModelError, match="no ONNX file"):
        model("tiny/other").fetch(print)


@pytest.mark.parametrize("damage", [lambda data: data[:1000], lambda data: data[:5000] + b"flip" + data[5004:]])
def test_a_damaged_copy_is_not_used_and_is_fetched_again(hub, tmp_path, damage):
    model("tiny/model").fetch(print)
    (file,) = (tmp_path / "cache").glob("*/snapshots/*/model.onnx")
    file.chmod(0o644)
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(ModelError, match=r"wrong checksum.*run `firkin embed`"):
        model("tiny/model").embed(["car"])
    model("tiny/model").fetch(print)
    assert model("tiny/model").embed(["car"]).any()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (shutil.rmtree, "is not a folder, nor a name on the hub"),
        (lambda folder: (folder / "model.onnx").unlink(), "has no model.onnx"),
        (lambda folder: (folder / "model.onnx").write_text("cut sh"), "cannot be used"),
        (lambda folder: (folder / "tokenizer.json").write_text("{"), "cannot be used"),
        (lambda folder: (folder / "README.md").write_text("---\nlanguage: [\n---\n"), "README.md"),
    ],
)
def test_a_bad_folder_is_named_with_its_fault(tmp_path, spoil, message):
    spoil(Path(write_model(tmp_path / "model")))
    with pytest.raises(ModelError, match=message):
        model(tmp_path / "model").fetch(print)


@pytest.mark.parametrize(
    ("card", "languages"),
    [
        ("license: mit", {"en"}),
        ("language: de", {"de"}),
        ("language: [multilingual, no]\nlanguage_bcp47: [zh-CN]", {"no", "zh"}),
        ("language: multilingual", set()),
        ("base_model: tiny/base", {"fr", "nl"}),
    ],
)
def test_languages_come_from_the_card_or_its_base_model(hub, card, languages):
    write_model(hub.folder / "tiny/base", ["fr", "nl"])
    (hub.folder / "tiny/model/README.md").write_text(f"---\n{card}\n---\n# A model")
    (fetched := model("tiny/model")).fetch(print)
    assert fetched.languages == languages


def test_a_folder_in_the_settings_lies_beside_them(tmp_path, monkeypatch):
    write_model(tmp_path / "models/mine")
    Path("firkin.toml").write_text('[search]\nmodel = "models/mine"')
    assert configured_model() is None
    monkeypatch.delenv("FIRKIN_MODEL")
    monkeypatch.chdir(tmp_path / "models")
    assert configured_model().embed(["car"]).any()
