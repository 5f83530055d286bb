"""Markdown tables, and their places in the docs."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"


def table(rows):
    header = list(dict.fromkeys(key for row in rows for key in row))
    lines = [header, ["---"] * len(header), *([str(row.get(key, "")) for key in header] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def publish(page, name, text):
    """Replace what stands between the markers `<!-- name -->` and `<!-- end -->` of a page in docs/."""
    path = ROOT / "docs" / page
    pattern = re.compile(f"(<!-- {name} -->\n).*?(<!-- end -->)", re.S)
    content, count = pattern.subn(lambda match: f"{match[1]}{text}\n{match[2]}", path.read_text(encoding="utf-8"))
    if count != 1:
        raise SystemExit(f"{page} has no place for {name}")
    path.write_text(content, encoding="utf-8")


def without_targets(rows):
    """The manual gives what was measured. The terminal also says what was aimed at."""
    return [{key: value for key, value in row.items() if key not in ("target", "met")} for row in rows]
