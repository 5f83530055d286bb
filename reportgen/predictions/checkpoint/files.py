"""Find a checkpoint's files and say what they contain, without loading a model."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import xxhash

from reportgen.dataset.files import read_json
from reportgen.errors import InputError, first_line, reading
from reportgen.predictions.checkpoint.suitability import require_classifier, require_classifying_adapter
from reportgen.spec import ModelSpec

TOKENIZER_FILES = ("tokenizer.json", "vocab.txt", "vocab.json", "*.model", "*.tiktoken")
TOKENIZER_SETTINGS = "tokenizer_config.json"
# Memos and ledgers store fingerprints, so the files that one covers are fixed. The cache also heeds the others.
_FINGERPRINTED = ("*.json", "*.txt", "*.model", "*.tiktoken", "*.py", "*.safetensors", "*.bin")
_OTHER_VOCABULARY = ("*.codes", "*.bpe", "*.spm", "*.tokenizer", "dict.txt", "emoji.json", "word_*.json")
SMALL_FILES = ("*.json", "*.txt", "*.model", "*.tiktoken", *_OTHER_VOCABULARY)
_SAFE_WEIGHTS = ("model*.safetensors", "adapter_model.safetensors")
_PICKLED_WEIGHTS = ("pytorch_model*.bin", "adapter_model.bin")
_WHOLE_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
_LOOK_UP_THREADS = 4
_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*")
_HEAD = re.compile(r"(^|\.)(classifier|score|logits_proj|(classifier|classification_head)\.out_proj)\.weight$")


@dataclass(frozen=True)
class _Folder:
    """A folder and those of its files that count. Other programs add files to the hub's cache, which do not."""

    path: Path
    files: tuple[Path, ...]

    def contains(self, *patterns: str) -> bool:
        return bool(_among(self.files, patterns))


@dataclass(frozen=True)
class Checkpoint:
    """Where a checkpoint's parts are. `name` is safe to publish: a hub id or a folder's name, never its path."""

    name: str
    model: Path
    adapter: Path | None
    tokenizer: Path
    files: tuple[Path, ...]

    @cached_property
    def config(self) -> dict[str, Any]:
        return _read_config(self.model / "config.json")

    @cached_property
    def adapter_config(self) -> dict[str, Any]:
        return _read_config(self.adapter / "adapter_config.json") if self.adapter else {}

    @property
    def weights(self) -> list[Path]:
        """The files of the model without its adapter."""
        return matching(self.model, _WHOLE_WEIGHTS[:1]) or matching(self.model, _WHOLE_WEIGHTS[1:])

    @property
    def class_names(self) -> tuple[str, ...] | None:
        """The names stored with the head. An adapter stores none, and its base's belong to another head."""
        stored = self.config.get("id2label") or {}
        names = tuple(str(stored.get(str(index), f"LABEL_{index}")) for index in range(len(stored)))
        placeholders = all(re.fullmatch(r"LABEL_\d+", name) for name in names)
        return None if self.adapter_head or placeholders or len(names) < 2 else names

    @cached_property
    def adapter_head(self) -> int | None:
        """The number of rows of the head in the adapter's file."""
        if self.adapter is None:
            return None
        shapes = _shapes(adapter_file(self.adapter))
        return next((shape[0] for key, shape in shapes.items() if shape and _HEAD.search(key)), None)

    @property
    def outputs(self) -> int | None:
        """The number of classes. None where there is no head, which loading then reports."""
        has_head = any("Classification" in str(name) for name in self.config.get("architectures") or [])
        rows = self.adapter_head or (len(self.config.get("id2label") or "01") if has_head else None)
        return rows and max(rows, 2)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(path for path in _among(self.files, _FINGERPRINTED) if _shapes_the_model(path))

    @cached_property
    def content(self) -> str:
        """A hash that changes with any file that can change the logits."""
        return self.fingerprint + fingerprint(_among(self.files, _OTHER_VOCABULARY))


def locate(reference: str, model: ModelSpec, spec_folder: Path) -> Checkpoint:
    folder = _fetch_model(reference, spec_folder, model.revision, model.trust_remote_code)
    name = public_name(reference, spec_folder)
    if folder.contains("config_setfit.json"):
        raise InputError(f"{name} is a SetFit model. Name it under `setfit`, not `checkpoint`.")
    if not folder.contains("adapter_config.json"):
        base, adapter = folder, None
    elif folder.contains(*_WHOLE_WEIGHTS):
        raise InputError(
            f"{name} holds both whole weights and an adapter, so the adapter might be applied twice. "
            "If the weights are already merged, remove adapter_config.json and adapter_model.*; "
            "otherwise move the adapter to its own folder."
        )
    else:
        config = _read_config(folder.path / "adapter_config.json")
        require_classifying_adapter(name, config)
        base, adapter = _fetch_base(name, config, model, spec_folder), folder.path
    if not base.contains("config.json") or not base.contains(*_SAFE_WEIGHTS, *_PICKLED_WEIGHTS):
        raise InputError(
            f"{name} is not a checkpoint: it needs config.json and model.safetensors, or adapter_config.json. "
            "Name the folder that `save_pretrained` wrote."
        )
    folders = [folder, base]
    if adapter is None and model.base and not folder.contains(*TOKENIZER_FILES):
        folders.append(_fetch_folder(model.base, spec_folder, SMALL_FILES, None))
    tokenizer = _with_tokenizer(name, folders)
    files = dict.fromkeys(path for source in (base, folder, tokenizer) for path in source.files)
    checkpoint = Checkpoint(name, base.path, adapter, tokenizer.path, tuple(files))
    if not checkpoint.adapter_head:
        require_classifier(name, checkpoint.config)
    return checkpoint


def locate_all(wanted: Sequence[tuple[str, ModelSpec]], spec_folder: Path) -> list[Checkpoint]:
    """Locate and hash the checkpoints in threads. Look-ups and hashing are all that a cached one costs."""

    def fingerprinted(request: tuple[str, ModelSpec]) -> Checkpoint:
        checkpoint = locate(*request, spec_folder)
        _ = checkpoint.content
        return checkpoint

    with ThreadPoolExecutor(_LOOK_UP_THREADS) as pool:
        return list(pool.map(fingerprinted, wanted))


def fetch(reference: str, spec_folder: Path, patterns: Sequence[str], revision: str | None = None) -> Path:
    """Return the folder beside the spec or, failing that, download the hub repository's files that match."""
    local = _beside(reference, spec_folder)
    if local.is_dir():
        return local
    # A longer name is a subfolder of a hub repository, unless it starts with a folder that is here.
    mistyped = reference.count("/") > 1 and (spec_folder / reference.split("/")[0]).is_dir()
    if local.exists() or mistyped or not _HUB_ID.fullmatch(reference):
        raise InputError(f"There is no folder {local}. Paths in a spec are relative to the spec.")
    from reportgen.predictions.checkpoint.hub import download

    return download(reference, patterns, revision)


def public_name(reference: str, spec_folder: Path) -> str:
    local = _beside(reference, spec_folder)
    return local.resolve().name if local.is_dir() else reference


def matching(folder: Path, patterns: Sequence[str]) -> list[Path]:
    return sorted({path for pattern in patterns for path in folder.glob(pattern) if path.is_file()})


def adapter_file(folder: Path) -> Path:
    for name in ("adapter_model.safetensors", "adapter_model.bin"):
        if (folder / name).is_file():
            return folder / name
    raise InputError(f"{folder.name} has adapter_config.json but no adapter_model.safetensors. Copy it there.")


def fingerprint(files: Iterable[Path], *, names: bool = True) -> str:
    total = xxhash.xxh3_128()
    for path in files:
        with reading(path, "a file"), path.open("rb") as file:
            total.update((path.name.encode() if names else b"") + hashlib.file_digest(file, xxhash.xxh3_128).digest())
    return total.hexdigest()


def _beside(reference: str, spec_folder: Path) -> Path:
    try:
        path = spec_folder / Path(reference).expanduser()
        path.exists()
    except (OSError, RuntimeError) as error:
        raise InputError(f"{reference[:80]!r} cannot be a folder: {first_line(error)}") from error
    return path


def _shapes_the_model(path: Path) -> bool:
    """Whether the file is part of the model. Others, such as a memo kept beside it, must not invalidate the cache."""
    stems = ("config", "model", "token", "vocab", "merges", "piece")
    return path.suffix in (".py", ".model") or any(stem in path.name for stem in stems)


def _among(files: Iterable[Path], patterns: Sequence[str]) -> list[Path]:
    return [path for path in files if any(path.match(pattern) for pattern in patterns)]


def _fetch_folder(reference: str, spec_folder: Path, patterns: Sequence[str], revision: str | None) -> _Folder:
    path = fetch(reference, spec_folder, patterns, revision)
    if _beside(reference, spec_folder).is_dir():
        patterns = (*SMALL_FILES, "*.py", *_SAFE_WEIGHTS, *_PICKLED_WEIGHTS)
    return _Folder(path, tuple(matching(path, patterns)))


def _fetch_model(reference: str, spec_folder: Path, revision: str | None, remote_code: bool) -> _Folder:
    extra = (*SMALL_FILES, "*.py") if remote_code else SMALL_FILES
    folder = _fetch_folder(reference, spec_folder, (*extra, *_SAFE_WEIGHTS), revision)
    if folder.contains(*_SAFE_WEIGHTS):
        return folder
    return _fetch_folder(reference, spec_folder, (*extra, *_PICKLED_WEIGHTS), revision)


def _fetch_base(name: str, config: dict[str, Any], model: ModelSpec, spec_folder: Path) -> _Folder:
    if model.base:
        return _fetch_model(model.base, spec_folder, None, model.trust_remote_code)
    base = str(config.get("base_model_name_or_path") or "")
    fix = "Set `base` on this model to the folder or hub id of the model that it was trained on"
    if not base:
        raise InputError(f"The adapter {name} does not name its base model. {fix}.")
    try:
        return _fetch_model(base, spec_folder, config.get("revision"), model.trust_remote_code)
    except InputError as error:
        raise InputError(
            f"The adapter {name} needs its base, {base!r}. {error} {fix}, if that is elsewhere."
        ) from error


def _with_tokenizer(name: str, folders: Sequence[_Folder]) -> _Folder:
    # A tokenizer of characters or bytes has settings and no vocabulary.
    for patterns in (TOKENIZER_FILES, (TOKENIZER_SETTINGS,)):
        if source := next((folder for folder in folders if folder.contains(*patterns)), None):
            return source
    raise InputError(
        f"{name} has no tokenizer files. Save them beside the model with `tokenizer.save_pretrained`, "
        "or set `base` to the model whose tokenizer it was trained with."
    )


def _read_config(path: Path) -> dict[str, Any]:
    if not isinstance(config := read_json(path), dict):
        raise InputError(f"{path} must hold a JSON object. Save the checkpoint again.")
    if not isinstance(config.get("id2label") or {}, dict) or not isinstance(config.get("architectures") or [], list):
        raise InputError(f"In {path}, `id2label` must be an object and `architectures` a list. Correct the file.")
    return config


def _shapes(path: Path) -> dict[str, tuple[int, ...]]:
    if path.suffix == ".bin":
        from reportgen.predictions.checkpoint.tensors import read_tensors

        return {key: tuple(tensor.shape) for key, tensor in read_tensors(path).items()}
    from safetensors import safe_open

    with reading(path, "tensors"), safe_open(path, framework="numpy") as tensors:
        keys = tensors.keys()
        return {key: tuple(tensors.get_slice(key).get_shape()) for key in keys}
