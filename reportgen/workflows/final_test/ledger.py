"""The ledger of test openings, and whether the test is still fresh for a memo."""

import json
import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from pydantic import ConfigDict, TypeAdapter

from reportgen.dataset.files import read_json
from reportgen.dataset.rows import Labelled
from reportgen.errors import InputError, reading
from reportgen.evidence import Evidence, SealedRows
from reportgen.inputs import Inputs
from reportgen.output.swap import locked, require_writable, stage, swap
from reportgen.record import Record
from reportgen.workflows.final_test import identity
from reportgen.workflows.final_test.choices import choices_key, version_1_key
from reportgen.workflows.final_test.rows import TestRows, read_test

log = logging.getLogger("reportgen")

LEDGER = "reportgen-ledger.json"


class Opening(Record):
    """One scoring of a test split. All but the date and the model names are hashes.

    Format version 1 has only the first four fields.
    """

    model_config = ConfigDict(extra="allow")

    opened: str
    test: str
    choices: str
    models: list[str]
    all_choices: str | None = None
    files: str | None = None
    scored: str | None = None
    rows: str | None = None


@dataclass
class Ledger:
    """The openings of one test split, by any spec in the folder. `test` is there when this build opens it."""

    inputs: Inputs
    source: str
    test: TestRows | None
    scored: Inputs | None
    _opening: Opening | None = None

    @classmethod
    def of(cls, inputs: Inputs, *, final: bool) -> Ledger | None:
        """Open the ledger, or return None if the spec has no test. Whatever can be checked before inference is."""
        if test := TestRows.open(inputs) if final else None:
            require_writable(inputs.spec.folder)
        if (source := inputs.spec.data.test) is None:
            return None
        _entries(inputs.spec.folder)
        return cls(inputs, identity.source_key(source), test, test.as_inputs() if test else None)

    def with_test(self, evidence: Evidence) -> Evidence:
        """Add the state of the test to the evidence, and the test's own evidence if this build opens it."""
        spec, earlier = self.inputs.spec, self._openings()
        if not (earlier or self.scored):
            return replace(evidence, test=SealedRows("sealed"))
        choices = version_1_key(evidence, spec, self.inputs.split.rows.fingerprint)
        all_choices = choices_key(self.inputs, evidence)
        alike = [
            opening
            for opening in earlier
            if (opening.all_choices == all_choices if opening.all_choices else opening.choices == choices)
        ]
        files, scored = self._scored(alike)
        # An opening with other choices counts even if it came later: going back to these was a choice too.
        others = len(earlier) - sum(None in (opening.scored, scored) or opening.scored == scored for opening in alike)
        if self.scored:
            self._opening = Opening(
                opened=datetime.now(UTC).isoformat(timespec="seconds"),
                test=self.source,
                choices=choices,
                models=list(evidence.names),
                all_choices=all_choices,
                files=files,
                scored=scored,
                rows=identity.sample(identity.content(self._table, spec)),
            )
        test = SealedRows(
            "stale" if others else "opened", others, self._evidence(self.scored, evidence) if self.scored else None
        )
        return replace(evidence, test=test)

    def _evidence(self, test: Inputs, validation: Evidence) -> Evidence:
        """Return the test's evidence, with any classes that only a function's output showed on validation."""
        more = validation.classes[len(self.inputs.split.rows.classes) :]
        return test.with_classes([name for name in more if name not in test.split.rows.classes]).evidence()

    def record(self) -> None:
        """Add this build's opening, if it made one. No figure of the test may be shown before that."""
        if self._opening:
            _append(self.inputs.spec.folder, self._opening)

    @cached_property
    def _table(self) -> Labelled:
        return self.test.rows.source if self.test else read_test(self.inputs.spec)

    def _openings(self) -> list[Opening]:
        """Return the earlier openings of this test, recognised by its files or by overlapping rows.

        An opening that recorded no rows is recognised through a later opening of the same file.
        """
        spec, sources = self.inputs.spec, {self.source}
        entries = _entries(spec.folder)
        if elsewhere := [entry for entry in entries if entry.rows and entry.test != self.source]:
            try:
                hashes = identity.content(self._table, spec)
            except InputError as error:
                log.warning("`data.test` cannot be compared with the tests that %s lists. %s", LEDGER, error)
                hashes = next((entry.rows.split() for entry in entries if entry.rows and entry.test == self.source), [])
            sources |= {opening.test for opening in elsewhere if identity.overlaps(opening.rows or "", hashes)}
        return [entry for entry in entries if entry.test in sources]

    def _scored(self, alike: list[Opening]) -> tuple[str | None, str | None]:
        """Return this build's `files` and `scored` keys.

        Without --final, they are None if not needed or not readable.
        """
        if self.test:
            return identity.files_key(self.inputs.spec, self.source), identity.scored_key(self.test)
        if any(opening.scored for opening in alike):
            with suppress(InputError):
                files = identity.files_key(self.inputs.spec, self.source)
                known = next((opening.scored for opening in alike if opening.files == files), None)
                return files, known or identity.scored_key(TestRows.open(self.inputs, self._table))
        return None, None


def _entries(folder: Path) -> list[Opening]:
    if not (path := folder / LEDGER).exists():
        return []
    with reading(path, "the ledger of test openings"):
        return TypeAdapter(list[Opening]).validate_python(read_json(path))


def _append(folder: Path, opening: Opening) -> None:
    with locked(folder) as staging:
        entries = [entry.model_dump(exclude_unset=True) for entry in (*_entries(folder), opening)]
        swap(folder, staging, [(LEDGER, stage(staging, json.dumps(entries, indent=1) + "\n"))])
