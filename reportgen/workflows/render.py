"""Write a memo, or a saved memo.json, in other forms. It needs no data and no model."""

from collections.abc import Iterable
from pathlib import Path

from reportgen.errors import InputError
from reportgen.memo import MemoData
from reportgen.output import Folder
from reportgen.render.formats import certain_files, check_formats, render_files
from reportgen.workflows.handover import Unstored, policy_files


def render_memo(
    memo: MemoData | Path,
    out: Path,
    formats: Iterable[str],
    templates: Path | None = None,
    unstored: Unstored | None = None,
) -> list[Path]:
    formats = check_formats(formats, templates)
    if "rows" in formats:
        raise InputError("A memo does not hold its rows. Ask for the format `rows` when you build it.")
    folder = Folder(out, "memo", [] if isinstance(memo, MemoData) else [memo])
    memo = memo if isinstance(memo, MemoData) else MemoData.load(memo)
    # The memo.json that is being read is already that form.
    there = [folder.path / "memo.json"] if "json" in formats and folder.reads("memo.json") else []
    formats = [name for name in formats if name != "json" or not there]
    folder.require(certain_files(formats))
    stored = memo.to_json()
    files = {
        **render_files(memo, formats, templates, stored),
        **(policy_files(memo, unstored) if "policy" in formats else {}),
    }
    return [*folder.write(files, stored), *there]
