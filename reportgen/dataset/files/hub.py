"""A Hugging Face data set, on the hub or in a folder."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from reportgen.dataset.files.kinds import kind_of, read_file
from reportgen.dataset.files.shards import joined
from reportgen.errors import InputError, first_line, path_advice
from reportgen.spec import TableSource
from reportgen.tables.frames import from_arrow, with_class_names
from reportgen.tables.table import Table


def read_hub(source: TableSource, folder: Path, encoding: str, wanted: Sequence[str]) -> Table:
    local = folder / os.path.expanduser(str(source.hub))  # noqa: PTH111 (Path's raises on an unknown user)
    if str(source.hub).startswith((".", "/", "~")) and not local.is_dir():
        raise InputError(f"There is no data set folder {local}. {path_advice()}")
    import datasets

    name = f"{local.name if local.is_dir() else source.hub} ({source.split})"
    try:
        if (local / "dataset_dict.json").is_file():
            rows = datasets.load_from_disk(str(local))[source.split]
        elif (local / "state.json").is_file():
            rows = datasets.load_from_disk(str(local))
        else:
            where = str(local) if local.is_dir() else source.hub
            builder = datasets.load_dataset_builder(where, source.config, revision=source.revision)
            if _is_plain_text(builder):
                return _read_text_files(name, builder, str(source.split), encoding, wanted)
            rows = datasets.load_dataset(where, source.config, split=source.split, revision=source.revision)
        return from_arrow(name, rows.with_format("arrow")[:])
    except InputError:
        raise
    except Exception as error:  # `datasets` passes on the errors of the hub, of fsspec and of each parser.
        raise InputError(
            f"The data set {name} cannot be loaded: {first_line(error).rstrip('.')}. "
            "Check `hub`, `split` and the connection."
        ) from error


def _is_plain_text(builder: Any) -> bool:
    """Whether the data set is plain CSV or JSON files, which are then read here.

    `datasets` would guess their types: it blanks the label `None` and rounds long ids.
    """
    config = builder.config
    laid_out = getattr(config, "column_names", None) or getattr(config, "names", None) or getattr(config, "field", None)
    if builder.name not in ("csv", "json") or laid_out:
        return False
    return all(kind_of(file) not in (None, ".zip") for files in config.data_files.values() for file in files)


def _read_text_files(name: str, builder: Any, split: str, encoding: str, wanted: Sequence[str]) -> Table:
    import datasets

    def read(part: str) -> Table:
        paths = datasets.DownloadManager().download(list(builder.config.data_files[part]))
        return joined(name, [read_file(Path(path), sheet=None, encoding=encoding, wanted=wanted) for path in paths])

    # A split may be a sum of ranges, such as `train[:10%]+test`.
    named = re.findall(r"(?:^|\+)\s*([\w.]+)", split)
    tables = {str(part): read(part) for part in builder.config.data_files if part in named}
    ranges = datasets.ReadInstruction.from_spec(split).to_absolute({part: len(table) for part, table in tables.items()})
    parts = [replace(whole := tables[span.splitname], frame=whole.frame.iloc[span.from_ : span.to]) for span in ranges]
    features = (builder.info.features or {}).items()
    names = {column: kind.names for column, kind in features if isinstance(kind, datasets.ClassLabel)}
    return with_class_names(joined(name, parts), names)
