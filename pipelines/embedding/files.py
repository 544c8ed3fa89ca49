"""A model's files: in a folder of the user's, or in the model hub's cache."""

import hashlib
import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from invindex import ModelError
from pipelines.support.config import expand_home

NETWORKS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")  # best first
TOKENIZER, CARD = "tokenizer.json", "README.md"
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
HUB_TIMEOUT = 10.0  # seconds


class ModelFiles:
    def __init__(self, name: str, base: Path) -> None:
        """A folder's name may be relative to `base`."""
        self.name, self._folder = name, base / expand_home(name)
        self.on_hub = bool(HUB_NAME.fullmatch(name)) and not os.path.isdir(self._folder)  # noqa: PTH112 (never raises)

    def find(self, *choices: str) -> Path | None:
        """The first of these files that is on this machine."""
        if self.on_hub:
            from huggingface_hub import try_to_load_from_cache

            with suppress(ValueError):  # a name that the hub does not allow
                cached = (try_to_load_from_cache(self.name, file) for file in choices)
                return next((Path(path) for path in cached if isinstance(path, str)), None)
        return next((path for file in choices if os.path.isfile(path := self._folder / file)), None)  # noqa: PTH113

    def require(self, *choices: str) -> Path:
        if path := self.find(*choices):
            return path
        if self.on_hub:
            with suppress(OSError):
                raise ModelError(self._last_failure().read_text())
            raise ModelError(f"the model {self.name} has not been fetched yet: run `firkin embed`")
        if not os.path.isdir(self._folder):  # noqa: PTH112
            raise ModelError(f'the model {self.name} is not a folder, nor a name on the hub like "owner/name"')
        raise ModelError(f"the model's folder {self.name} has no {choices[-1]}")

    def stamp(self) -> str:
        """From what the files hold, so that a model is the same one under any name and on any machine."""
        return "".join(self._digest(path)[:16] for path in (self.require(*NETWORKS), self.require(TOKENIZER)))

    def damaged(self, cause: object) -> ModelError:
        remedy = ": run `firkin embed` to fetch it again" if self.on_hub else ""
        return ModelError(f"the model {self.name} cannot be used ({' '.join(str(cause).split())[:200]}){remedy}")

    def languages(self) -> frozenset[str]:
        """What its card lists under `language`, or else its base model's card; English if neither does."""
        for files in (self, *self._bases()):
            if listed := _listed(files._card(), "language") + _listed(files._card(), "language_bcp47"):
                return frozenset(re.split("[-_]", code.lower())[0] for code in listed) - {"multilingual"}
        return frozenset({"en"})

    def fetch(self, announce: Callable[[str], None]) -> None:
        """From the hub, in place of any copy in the cache. A failure is kept for other processes to report."""
        try:
            self._download(announce)
        except Exception as error:  # the client lets through those of its HTTP library, and of the disk
            reason = str(error).strip().partition("\n")[0][:200] or type(error).__name__
            failure = f"the model {self.name} could not be fetched ({reason})"
            with suppress(OSError):
                self._last_failure().write_text(failure)
            raise ModelError(failure) from error

    def _download(self, announce: Callable[[str], None]) -> None:
        from huggingface_hub import errors, get_hf_file_metadata, hf_hub_download, hf_hub_url
        from huggingface_hub.utils.tqdm import disable_progress_bars

        def size(file: str) -> int | None:
            with suppress(errors.RemoteEntryNotFoundError):
                return get_hf_file_metadata(hf_hub_url(self.name, file), timeout=HUB_TIMEOUT).size or 0
            return None

        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
        disable_progress_bars()
        network, bulk = next(((file, n) for file in NETWORKS if (n := size(file)) is not None), ("", 0))
        if not network:
            raise ModelError("it has no ONNX file on the hub")
        with suppress(OSError):
            self._last_failure().unlink()
        announce(f"fetching the sentence model {self.name} ({(bulk + (size(TOKENIZER) or 0)) / 1e6:,.0f} MB), once")
        with suppress(errors.RemoteEntryNotFoundError):
            hf_hub_download(self.name, CARD, force_download=True)
        for base in self._bases():
            with suppress(errors.EntryNotFoundError, errors.HfHubHTTPError):  # it may be private, or gone
                hf_hub_download(base.name, CARD)
        for file in (TOKENIZER, network):
            hf_hub_download(self.name, file, force_download=True)

    def _last_failure(self) -> Path:
        from huggingface_hub import cached_assets_path

        return cached_assets_path("firkin", self.name) / "failure.txt"

    def _digest(self, path: Path) -> str:
        """The hub's cache names a large file by this digest, which shows damage that the file would load with."""
        try:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise self.damaged(error) from error
        if self.on_hub and len(name := path.resolve().name) == len(digest) and name != digest:
            raise self.damaged(f"{path.name} has a wrong checksum")
        return digest

    def _bases(self) -> list["ModelFiles"]:
        return [
            ModelFiles(name, self._folder)
            for name in _listed(self._card(), "base_model")[:1]
            if HUB_NAME.fullmatch(name)
        ]

    def _card(self) -> dict[str, Any]:
        if not (path := self.find(CARD)):
            return {}
        import yaml

        try:
            header = re.match(r"\s*---\n(.*?)\n---", path.read_text("utf-8-sig"), re.DOTALL)
            card = header and yaml.load(header[1], yaml.BaseLoader)  # all strings: "no" is Norwegian
        except (OSError, ValueError, yaml.YAMLError) as error:
            raise self.damaged(f"{CARD}: {error}") from error
        return card if isinstance(card, dict) else {}


def _listed(card: dict[str, Any], key: str) -> list[str]:
    values = card.get(key) or []
    return [str(value) for value in (values if isinstance(values, list) else [values])]
