"""The tags for the memo, and the next export, which keeps all that was typed into the last."""

import logging
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from reportgen.diagnostics.pair.suspects import suspects
from reportgen.diagnostics.results import Results
from reportgen.errors import InputError
from reportgen.evidence import Evidence
from reportgen.inputs import Inputs
from reportgen.output import is_same
from reportgen.stats.arrays import Ints
from reportgen.tables.names import usual_spellings
from reportgen.workflows.review.identity import RowIdentity, cells_hash, frame_positions, identify_rows, row_keys
from reportgen.workflows.review.matching import match
from reportgen.workflows.review.sheet import DIFFER, GONE, SUSPECT, TAGGED, Line, Reviewed, model_columns, read_reviewed

log = logging.getLogger("reportgen")


@dataclass(frozen=True)
class Review:
    """The review of one build. `path` is where the export goes, if any. `tagged` is the file `disagreements.tags`."""

    inputs: Inputs
    path: Path | None
    tagged: Reviewed | None
    _identities: list[RowIdentity] = field(default_factory=list)

    @classmethod
    def open(cls, inputs: Inputs, path: Path | None) -> Review:
        """Read the tagged file and the last export, so that an unusable one is refused before inference."""
        tags = inputs.spec.disagreements.tags
        tagged = read_reviewed(tags, inputs, replaced=False) if tags else None
        _earlier(inputs, path)
        return cls(inputs, path, tagged)

    def with_tags(self, evidence: Evidence) -> Evidence:
        if (path := self.inputs.spec.disagreements.tags) is None or self.tagged is None:
            return evidence
        matched, lost = self._locate(self.tagged, evidence)
        tags = {row: line.tag for row, line in matched.items() if line.tag}
        if (strangers := sum(bool(line.tag) for line in lost)) and not self._exports_to(path):
            if not matched:
                raise InputError(
                    f"{path.name} has tags only for rows that are not scored. "
                    "If it belongs to other data, remove `disagreements.tags`."
                )
            log.warning(
                "%s has tags for %d rows that are not found in the table. They are not counted.", path, strangers
            )
        return replace(evidence, tags=_in_usual_spelling(tags))

    def export(self, results: Results) -> str:
        """Return a CSV of the rows on which the models differ, likely label errors, and rows that were annotated."""
        # It is read again, because a reviewer may have saved it while the models ran.
        earlier, evidence = _earlier(self.inputs, self.path), results.evidence
        matched, lost = self._locate(earlier, evidence)
        source = self.inputs.spec.disagreements.tags
        tags = {} if source and self._exports_to(source) else dict(evidence.tags or {})
        tags = _in_usual_spelling(tags | {row: line.tag for row, line in matched.items() if line.tag})
        differ, suspect = results.pair.differ, results.of(suspects).rows
        why = dict.fromkeys([*tags, *(row for row, line in matched.items() if line.typed)], TAGGED)
        why |= dict.fromkeys([] if suspect is None else np.flatnonzero(suspect).tolist(), SUSPECT)
        why |= dict.fromkeys(np.flatnonzero(differ).tolist(), DIFFER)

        texts = evidence.texts if evidence.settings.quotes else None
        header = ["id" if evidence.ids else "row", "why", "label"]
        header += [column for name in evidence.names for column in model_columns(name)]
        header += ["position", "row_key", *(["text"] if texts else []), "tag"]
        rows = sorted(why)
        identities = identify_rows(self.inputs, evidence, self._positions, rows)
        lines: list[tuple[int | None, list[object]]] = []
        for row, identity, key in zip(rows, identities, row_keys(evidence, rows, identities), strict=True):
            outputs = (cell for output in identity.outputs or () for cell in output)
            values: list[object] = [
                identity.id or identity.row,
                why[row],
                identity.label,
                *outputs,
                identity.position,
                key,
            ]
            added = matched[row].added if row in matched else [""] * len(earlier.added)
            values += [*([texts[row]] if texts else []), tags.get(row, ""), *added]
            lines.append((matched[row].place if row in matched else None, values))
        for line in (kept := [line for line in lost if line.typed]):
            cells = line.exported | ({"why": GONE, "position": ""} if line.names_a_row else {})
            lines.append((line.place, [*(cells.get(name, "") for name in header), *line.added]))
        if kept:
            log.warning(
                "%s: %d lines with tags or notes fit no one row of the table. They are kept at the end of the file, "
                "and are not counted.",
                self.path,
                len(kept),
            )
        return earlier.sheet.rewritten([*header, *earlier.added], lines)

    def _exports_to(self, path: Path) -> bool:
        return self.path is not None and is_same(path, self.path)

    def _locate(self, sheet: Reviewed, evidence: Evidence) -> tuple[dict[int, Line], list[Line]]:
        """Match lines to rows. Return the line of each row that has one, and the lines that match no row."""
        if not any(line.typed for line in sheet.lines):
            return {}, []
        if not self._identities:
            self._identities.extend(identify_rows(self.inputs, evidence, self._positions, range(len(evidence.truth))))
        # Among rows that are alike, lines choose in the order of the export, however the reviewer sorted them.
        lines = sorted(sheet.lines, key=_export_order)
        rows = match([line.identity for line in lines], self._identities)
        keyed = [
            (lines[index].exported, self._identities[row])
            for index, row in rows.items()
            if lines[index].exported.get("row_key")
        ]
        sheet.sheet.require_whole_lines("id", ((exported["id"], row.id) for exported, row in keyed if "id" in exported))
        if not evidence.ids:
            texts = ((cells_hash(exported["text"]), row.text) for exported, row in keyed if "text" in exported)
            sheet.sheet.require_whole_lines("text", texts)
        return {row: lines[index] for index, row in rows.items()}, [
            line for index, line in enumerate(lines) if index not in rows
        ]

    @cached_property
    def _positions(self) -> Ints:
        return frame_positions(self.inputs, self.inputs.dataset.eval)


def _earlier(inputs: Inputs, path: Path | None) -> Reviewed:
    return read_reviewed(path, inputs, replaced=True) if path and path.is_file() and path.stat().st_size else Reviewed()


def _export_order(line: Line) -> tuple[bool, int, str, bool]:
    place = line.identity.position or line.identity.row or ""
    return line.exported.get("why") == GONE, len(place), place, not line.typed


def _in_usual_spelling(tags: dict[int, str]) -> dict[int, str]:
    tags = dict(sorted(tags.items()))
    usual = usual_spellings(dict.fromkeys(tags.values(), 1))
    return {row: usual[tag] for row, tag in tags.items()}
