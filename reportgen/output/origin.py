"""Who wrote a file of the output folder? The manifest says, and where it is silent, the file's own content."""

import csv
import io
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from reportgen.course.conventions import FLAWED
from reportgen.course.files import student_files
from reportgen.errors import InputError
from reportgen.memo import Memo
from reportgen.output.manifest import Manifest, digest, edition_of, read_manifest
from reportgen.output.names import EXPORT, HOMEWORK, LAB, is_same, predictions_file
from reportgen.render.forms import make_forms

# A `likely` file looks like ours, but nothing shows that it is unedited.
Origin = Literal["ours", "likely", "edited", "foreign"]

_CHARTS = (
    r"standing|slices|reliability|risk-coverage|tiers|class-sizes|bootstrap|runs|learning-curve|behind|precision-recall"
    r"|(signature|frontier)-\d+|signature-flawed"
)
_TABLES = (
    "models|ranking|frontier|slices|reliability|risk_coverage|tiers|classes|class_sizes|bootstrap|runs|signature"
    "|learning_curve|precision_recall|remedies"
)
# How each text begins, and how it ends. A copy under another name is its maker's.
_SHAPES = {
    r".*\.html": (r'<!DOCTYPE html>\n.{0,1000}<meta name="generator" content="reportgen">', "</html>\n"),
    rf"charts/({_CHARTS})\.svg": (r'<svg [^>]* role="img" stroke-linejoin="round"><title>', "</svg>"),
    r"memo\.md": (r"# .{0,5000}(Which of \w+ models should|Should .+) sort .*\n\| (Scorecard|Model) \|", "\n"),
    r"memo\.json": (r'\{\n "schema_version": \d+,\n "document": \{', "\n}\n"),
    r"policy/policy\.json": (r'\{\n "reportgen_policy": \d+,', "\n}\n"),
    r"rows\.csv": ("\ufeff(id|position),label,.+ answer,", "\n"),
    r"answers\.csv": ("\ufeff[^,]+,prediction,confidence,accepted\n", "\n"),
    r"settle\.json": (r'\{\n "pair": \[', "\n}\n"),
    r"monitor\.json": (r'\{\n "rows": \d+,\n "alarm": ', "\n}\n"),
    r"diagnosis\.json": (r'\{\n "health": \{', "\n}"),
    r"gradebook\.csv": ("\ufeffsubmission,outcome,(attention|figures),[^\n]*,files_unreadable,feedback", "\n"),
    rf"tables/({_TABLES})\.csv": (
        "\ufeff(model,(accuracy,macro F1|rescaling|share passed|errors|score|true class|recall)|axis,verdict"
        "|class,tier|averaged with|measure,model|rows in the class|score of|training rows)[,\n]",
        "\n",
    ),
}
_EXPORT_HEADER = (
    "\ufeff(row|id),why,label,.+ answer,.+ confidence,.+ answer,.+ confidence(,position,row_key)?(,text)?,tag"
)


@dataclass
class Survey:
    """One look at a folder. `templates` are those that its memo may have been rendered with."""

    out: Path
    templates: Path | None
    _rendered: dict[str, dict[str, str | bytes]] = field(default_factory=dict)

    @cached_property
    def manifest(self) -> Manifest:
        listed = read_manifest(self.out)
        changed = {
            name for name in listed.keys() & {"memo.json", "memo.md", "memo.html"} if self._changed(name, listed)
        }
        # A checkout brought another memo, and no list with it: a form that changed is that of the new memo.json.
        if "memo.json" in changed and any(self._text(name) == self._again(name) for name in changed - {"memo.json"}):
            return {}
        return listed

    def origin(self, name: str) -> tuple[Origin, str]:
        """With the edition of a file that is ours."""
        # Where the disk ignores case, a file can be asked for under another spelling than it was listed with.
        alike = (each for each in self.manifest if each.casefold() == name.casefold())
        spellings = (each for each in alike if is_same(self.out / each, self.out / name))
        if (listed := name if name in self.manifest else next(spellings, None)) is not None:
            edition = self.manifest[listed].get(digest(self.out / name, name))
            origin: Origin = "edited" if edition is None else "ours"
        else:
            origin = self._by_content(name)
            edition = edition_of(self._memo.to_json()) if origin == "ours" and self._memo else None
        if name == EXPORT and origin == "ours" and not self._is_untagged():
            origin = "edited"
        return origin, edition or ""

    def _by_content(self, name: str) -> Origin:
        if name == EXPORT:
            return "ours" if re.match("\ufeff?(row|id)[,;\t]why", self._text(name)) else "foreign"
        if name.startswith("policy/") and name != (rules := "policy/policy.json"):
            return self._by_content(rules) if (self.out / rules).is_file() else "foreign"
        if name in (HOMEWORK, LAB) or name.endswith(".npy"):
            return self._by_memo(name)
        if name.endswith(".pdf"):
            return _of_pdf((self.out / name).read_bytes())
        if not (shapes := [shape for pattern, shape in _SHAPES.items() if re.fullmatch(pattern, name)]):
            return "foreign"
        text, (start, end) = self._text(name), shapes[0]
        if not re.match(start, text, re.S):
            reshaped = self.templates and name in ("memo.md", "memo.html")
            return "ours" if reshaped and text == self._again(name) else "foreign"
        if not text.endswith(end):
            return "edited"
        if name.startswith("feedback/"):
            graded = (self.out / "gradebook.csv").is_file() and f",{name}\n" in self._text("gradebook.csv")
            return "ours" if graded else "likely"
        if not name.endswith((".md", ".csv")):
            return "ours"
        # These are the forms that people edit, so their looks are not enough.
        again = self._again(name)
        if again is None or text == again:
            return "ours" if again else "likely"
        # The wording may have changed since it was written, but nothing of ours follows the brief's last line.
        _, last, after = text.rpartition(f"\n{again.splitlines()[-1]}\n")
        return "edited" if _extends(text, again) or (name == "memo.md" and last and after) else "likely"

    def _by_memo(self, name: str) -> Origin:
        """Users' own logits and students' own results look like ours, so only the memo beside them can tell."""
        if (memo := self._memo) is None:
            pages = (each for each in ("memo.html", "memo.pdf", "memo.md") if (self.out / each).is_file())
            unlisted = any(each not in self.manifest and self._by_content(each) != "foreign" for each in pages)
            return "likely" if unlisted else "foreign"
        if "memo.json" in self.manifest:
            return "foreign"
        if name in (HOMEWORK, LAB):
            # Releases differ in the order of the keys.
            own = student_files(memo, memo.course)[name] if memo.course else ""
            same = own and sorted(self._text(name).splitlines()) == sorted(own.splitlines())
            return "ours" if same else "foreign"
        sources = {predictions_file(model): each.source for model, each in memo.models.items()}
        if name in sources and sources[name].kind == "checkpoint":
            return "ours"
        read_again = any(f"predictions/{each.name}" == name for each in sources.values())
        return "likely" if read_again or name == predictions_file(FLAWED) else "foreign"

    def _is_untagged(self) -> bool:
        """An export that a build wrote can still hold what a reviewer typed into an earlier one."""
        with suppress(csv.Error, ValueError):
            header, *rows = csv.reader(io.StringIO(self._text(EXPORT)))
            own = re.fullmatch(_EXPORT_HEADER, ",".join(header))
            reasons = (["models differ"], ["likely label error"])
            return bool(own) and all(len(row) == len(header) and row[1:2] in reasons and not row[-1] for row in rows)
        return False

    @cached_property
    def _memo(self) -> Memo | None:
        with suppress(InputError):
            return Memo.load(self.out / "memo.json")
        return None

    def _again(self, name: str) -> str | None:
        """The file as the folder's memo.json gives it today."""
        form = name.rpartition(".")[2]
        if self._memo and form not in self._rendered:
            self._rendered[form] = make_forms(self._memo, [form], self.templates)
        text = self._rendered.get(form, {}).get(name)
        return text.replace("\r\n", "\n") if isinstance(text, str) else None

    def _text(self, name: str) -> str:
        return (self.out / name).read_bytes().decode(errors="replace").replace("\r\n", "\n")

    def _changed(self, name: str, listed: Manifest) -> bool:
        return (self.out / name).is_file() and digest(self.out / name, name) not in listed[name]


def _of_pdf(content: bytes) -> Origin:
    """A viewer saves comments after the end of the file, or writes it anew in its own way."""
    start = re.search(rb"/Type /Metadata/Subtype /XML/Filter /FlateDecode/Length \d+>>\nstream\n", content)
    with suppress(zlib.error):
        if start and b"CreatorTool>reportgen<" in zlib.decompressobj().decompress(content[start.end() :], 10**6):
            return "ours" if content.count(b"\n%%EOF") == 1 and content.endswith(b"%%EOF\n") else "edited"
    return "foreign"


def _extends(text: str, original: str) -> bool:
    """Whether the text is the original with lines added, or with more at the ends of its lines.

    >>> _extends("a,note\\nmine\\nb", "a\\nb"), _extends("a\\nc", "a\\nb")
    (True, False)
    """
    lines = iter(text.splitlines())
    return all(any(line.startswith(each) for line in lines) for each in original.splitlines())
