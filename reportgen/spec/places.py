"""Where in the spec file each key was written."""

from dataclasses import dataclass, field

from reportgen.errors import setting

Keys = tuple[str | int, ...]


@dataclass(frozen=True)
class Places:
    name: str = "The spec"
    lines: dict[Keys, int] = field(default_factory=dict)

    def of(self, *keys: str | int) -> str:
        """Name the file, line and key for the start of a message.

        Keys that a shorthand leaves unwritten are skipped.

        >>> Places("memo.yaml", {("slices",): 3, ("slices", "colum"): 5}).of("slices", 0, "colum")
        'memo.yaml, line 5, `slices.colum`'
        """
        written: Keys = ()
        for key in keys:
            if (*written, key) in self.lines:
                written = (*written, key)
            elif key != 0:
                break
        line = f", line {self.lines[written]}" if written else ""
        return f"{self.name}{line}, {setting('.'.join(key[:80] for key in keys if isinstance(key, str)))}"

    def copy(self, source: Keys, target: Keys) -> None:
        """Let what is written under `source` be found under `target` too."""
        size = len(source)
        self.lines.update({(*target, *keys[size:]): line for keys, line in self.lines.items() if keys[:size] == source})
