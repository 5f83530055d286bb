"""An output folder: nothing of a user's is replaced, nothing out of date stays, and a failure changes nothing."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen import InputError, Memo
from reportgen.inputs import Inputs
from tests.predictions import tiny
from tests.tasks import ROOT, run

V1 = ROOT / "tests/released/v1"
MANIFEST = ".reportgen-files.json"
QUICK = {"sections": ["noise_floor"], "slices": []}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".reportgen.lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def visible(folder):
    return {name for name in contents(folder) if not name.startswith(".")}


def build(project, formats="json", out=None):
    return run("build", project.spec, "--out", out or project.out, "--format", formats)


def append(path, more=b"Mine.\n"):
    path.write_bytes(path.read_bytes() + more)


@pytest.fixture
def task(project):
    return project.task(**QUICK)


@pytest.fixture
def released(project):
    shutil.copytree(V1 / "project", project.folder, dirs_exist_ok=True)
    return project


@pytest.fixture
def no_inference(monkeypatch):
    return lambda: monkeypatch.setattr(Inputs, "evidence", lambda _: pytest.fail("the models were run"))


@pytest.mark.parametrize(
    "name", ["memo.md", "memo.json", "memo.html", "memo.pdf", "tables/models.csv", "disagreements.csv"]
)
@pytest.mark.parametrize("content", ["# Mine\n", "id,label,text,tag\nr1,x,mine,y\n"])
def test_a_users_file_is_refused_before_inference_with_no_trace(task, no_inference, name, content):
    task.write(disagreements={"export": True}, **QUICK)
    (task.folder / name).parent.mkdir(exist_ok=True)
    (task.folder / name).write_text(content)
    before = set(task.folder.rglob("*")), contents(task.folder)
    no_inference()
    result = build(task, "md,json,html,pdf,csv", task.folder)
    assert (result.exit_code, Path(name).name in result.output) == (2, True)
    assert (set(task.folder.rglob("*")), contents(task.folder)) == before


@pytest.mark.parametrize(
    "way", ["save", "compare", "render", "diagnose", "monitor", "grade", "chart", "course", "checkpoint"]
)
def test_every_way_of_writing_spares_a_users_file(task, way):
    memo, out, stored = task.build(), task.folder / "mine", task.out / "memo.json"
    quick = {"out": out, "formats": ["md"]}

    def command(*arguments):
        if (result := run(*arguments, "--out", out)).exit_code == 2:
            raise InputError(result.output)

    name, write = {
        "save": ("memo.md", lambda: memo.save(**quick)),
        "compare": ("memo.md", lambda: reportgen.compare(task.truth, task.logits, **quick)),
        "render": ("memo.html", lambda: command("render", stored)),
        "diagnose": ("diagnosis.json", lambda: command("diagnose", task.spec)),
        "monitor": ("monitor.json", lambda: command("monitor", task.spec, "--memo", stored, "--rows", "new.csv")),
        "grade": ("gradebook.csv", lambda: command("grade", V1 / "memos/course.json", stored)),
        "chart": ("charts/bootstrap.svg", lambda: memo.save(out, ["json", "charts"])),
        "course": ("week4_lab_results.json", lambda: command("build", task.write(protocol="course").spec)),
        "checkpoint": ("predictions/a.npy", lambda: command("build", tiny.write(task, tiny.whole("bert")).spec)),
    }[way]
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text("mine")
    with pytest.raises(InputError, match=f"{Path(name).name} was not written by reportgen"):
        write()
    assert contents(out) == {name: b"mine"}


@pytest.mark.parametrize("name", ["memo.md", "memo.html", "tables/models.csv"])
def test_an_edited_file_is_refused(task, name):
    task.build(["md", "html", "json", "csv"])
    append(task.out / name)
    before = contents(task.out)
    result = build(task, "md,html,json,csv")
    assert (result.exit_code, "has been edited" in result.output, contents(task.out)) == (2, True, before)


@pytest.mark.parametrize("through", ["itself", "a link"])
def test_an_input_is_not_overwritten_though_a_build_wrote_it(task, through):
    task.build(["csv"])
    path = task.out / "tables/models.csv"
    if through == "a link":
        (path := task.folder / "link.csv").symlink_to(task.out / "tables/models.csv")
    task.write(models={"a": {"predictions": "a.npy", "test_predictions": str(path)}, "b": {"predictions": "b.npy"}})
    assert "models.csv is an input" in task.refusal("--format", "csv")


def test_the_eval_table_is_not_taken_for_an_export(task):
    task.rows.assign(tag="", why="").to_csv(task.folder / "disagreements.csv", index=False)
    task.write(data={"eval": "disagreements.csv", "id": "id"}, disagreements={"export": True})
    assert "disagreements.csv is an input" in build(task, out=task.folder).output


def test_saved_logits_go_when_out_of_date_unless_a_spec_has_read_them(project):
    model = tiny.whole("bert")
    tiny.write(project.task(rows=24), model, model).build()
    logits = (project.out / "predictions/a.npy").read_bytes()
    tiny.write(project, model, {"predictions": "out/predictions/a.npy"})
    assert "a.npy is an input" in project.refusal()
    for spec in ({"predictions": "out/predictions/a.npy"}, {"predictions": "a.npy"}):
        tiny.write(project, spec).build()
        assert visible(project.out) == {"memo.json", "predictions/a.npy"}
    assert (project.out / "predictions/a.npy").read_bytes() == logits
    tiny.write(project, model).build()


@pytest.mark.parametrize("link", ["memo.json", "tables"])
def test_nothing_is_written_or_removed_through_a_link(task, link):
    task.build(["json", "csv"])
    (elsewhere := task.folder / "elsewhere").mkdir()
    (task.out / link).rename(elsewhere / link)
    (task.out / link).symlink_to(elsewhere / link)
    before = contents(elsewhere)
    assert f"{link} is a link" in task.write(title="New", **QUICK).refusal("--format", "json,csv")
    task.build(["md"])
    assert (contents(elsewhere), (task.out / link).is_symlink()) == (before, True)


def test_the_manifest_contains_no_path_and_cannot_name_other_files(task):
    task.build()
    text = (task.out / MANIFEST).read_text()
    entry = json.loads(text)["memo.json"]
    assert str(task.folder) not in text
    copies = [task.folder / "outside.json", task.out / "notes.json"]
    for copy in copies:
        shutil.copy(task.out / "memo.json", copy)
    names = ("memo.json", "notes.json", "../outside.json", str(copies[0]), "tables/../../outside.json")
    (task.out / MANIFEST).write_text(json.dumps(dict.fromkeys(names, entry)))
    task.write(title="New", **QUICK).build()
    assert all(copy.exists() for copy in copies) and json.loads((task.out / MANIFEST).read_text()).keys() == {names[0]}
    (task.out / MANIFEST).write_text("<<<<<<< HEAD")
    assert build(task).exit_code == 0


def test_a_name_in_another_case_is_the_same_file_where_the_disk_says_so(tmp_path):
    from reportgen.output import Folder

    Folder(tmp_path, "memo").write({"predictions/A.npy": np.zeros(1)}, "old", built=True)
    # Two names of one file, as on a disk that ignores case.
    if not (tmp_path / "predictions/a.npy").exists():
        (tmp_path / "predictions/a.npy").hardlink_to(tmp_path / "predictions/A.npy")
    Folder(tmp_path, "memo").write({"predictions/a.npy": np.ones(1)}, "new", built=True)
    assert np.load(tmp_path / "predictions/a.npy") == 1
    assert json.loads((tmp_path / MANIFEST).read_text()).keys() == {"predictions/a.npy"}


@pytest.mark.parametrize("name", ["memo.md", "memo.pdf", "tables/models.csv", "charts/slices.svg"])
def test_without_a_manifest_a_file_is_backed_up_before_it_is_replaced(released, name):
    append(released.out / name)
    edited = (released.out / name).read_bytes()
    # It is still known for an earlier run's after a build that did not write it.
    assert "are from an earlier run, and are not updated" in build(released, "json").output
    assert (released.out / name).read_bytes() == edited
    assert f"{name}.earlier" in build(released, "json,md,pdf,csv,charts").output
    assert (released.out / f"{name}.earlier").read_bytes() == edited != (released.out / name).read_bytes()
    before = visible(released.out)
    build(released, "json,md,pdf,csv,charts")
    assert visible(released.out) == before


def test_without_a_manifest_nothing_is_removed(released):
    (released.out / "tables/mine.csv").write_text("x")
    before = visible(released.out)
    append(released.spec, b"seed: 7\n")
    for _ in range(2):
        assert build(released, "json").exit_code == 0
    assert visible(released.out) == before | {"memo.json.earlier"}


def test_without_a_manifest_or_a_memo_that_loads_every_file_is_the_users(released):
    (released.out / "memo.json").write_text('{"mine": 1}\n')
    before = contents(released.out)
    assert "memo.html was not written by reportgen" in released.refusal("--format", "html")
    assert contents(released.out) == before


def test_a_checkout_with_other_line_ends_is_rebuilt(task):
    task.build(["json", "md", "csv"])
    before = visible(task.out)
    for path in (task.out / name for name in before):
        path.write_text(path.read_text(encoding="utf-8"), encoding="utf-8", newline="\r\n")
    assert build(task.task(seed=2, **QUICK), "json,md,csv").exit_code == 0
    assert visible(task.out) == before


def test_a_sheet_that_is_saved_as_it_is_replaced_is_read_again(tmp_path, monkeypatch):
    from reportgen.output import Folder

    path, step = tmp_path / "gradebook.csv", Path.replace
    path.write_text("first")

    def saving(old, new):
        if path.read_text() == "first":
            path.write_text("second")
        return step(old, new)

    monkeypatch.setattr(Path, "replace", saving)
    Folder(tmp_path, "grading").write({"gradebook.csv": lambda: path.read_text() + ", carried over"})
    assert path.read_text() == "second, carried over"


def test_stale_files_are_removed_and_edited_ones_stay_with_a_warning(task, caplog):
    task.write(quotes=True, disagreements={"export": True}, **QUICK).build(["json", "md", "csv", "charts"])
    append(task.out / "tables/bootstrap.csv")
    task.write(title="New", **QUICK).build()
    assert visible(task.out) == {"memo.json", "tables/bootstrap.csv"} and not (task.out / "charts").exists()
    assert "bootstrap.csv is from an earlier run" in caplog.text
    assert "bootstrap.csv is from an earlier run" in build(task).output


@pytest.mark.parametrize("column", ["tag", "note", None])
def test_an_export_that_is_turned_off_stays_only_for_what_was_typed(task, column):
    task.write(disagreements={"export": True}, **QUICK).build()
    path = task.out / "disagreements.csv"
    if column:
        pd.read_csv(path).assign(**{column: "mine"}).to_csv(path, index=False)
    task.build()
    result = build(task.write(**QUICK))
    assert (path.exists(), "It stays because" in result.output) == (bool(column), bool(column))


def test_forms_of_one_memo_and_other_commands_files_add_up(task):
    task.write(check={"candidate": "b"}, disagreements={"export": True}, **QUICK).build()
    stored, rows = task.out / "memo.json", task.folder / "new.csv"
    task.rows.assign(a=task.rows.label, b=task.rows.label).to_csv(rows, index=False)
    others = [
        ("diagnose", task.spec),
        ("monitor", task.spec, "--memo", stored, "--rows", rows, "--format", "json,html"),
        ("grade", V1 / "memos/course.json", stored),
    ]
    for command in (
        ("render", stored, "--format", "html,json,csv"),
        *others,
        ("check", task.spec, "--format", "md,json"),
    ):
        before = visible(task.out)
        assert run(*command, "--out", task.out).exit_code != 2
        assert visible(task.out) > before
    before = visible(task.out)
    Memo.load(stored).save(task.out, ["md"])
    assert visible(task.out) == before
    assert 2 not in [run(*command, "--out", task.out).exit_code for command in others]
    assert visible(task.out) == before
    reportgen.compare(task.truth, task.logits, sections=[]).save(task.out, ["md"])
    assert visible(task.out) == {"memo.md"} | {name for name in before if not name.startswith(("memo", "tab", "dis"))}


def test_rendering_leaves_its_memo_json_and_what_was_built_with_it(released):
    stored = released.out / "memo.json"
    before = stored.read_bytes(), visible(released.out)
    assert run("render", stored, "--out", released.out, "--format", "json,html").exit_code == 0
    assert (stored.read_bytes(), visible(released.out) - {"memo.html.earlier"}) == before


def test_an_older_note_and_pages_of_other_submissions_go(task):
    task.build()
    stored, rows = task.out / "memo.json", task.folder / "new.csv"
    for name, formats in (("ann", "html"), ("bob", "json")):
        task.rows.assign(a=task.rows.label, b=task.rows.label if name == "ann" else "").to_csv(rows, index=False)
        run("monitor", task.spec, "--memo", stored, "--rows", rows, "--format", formats, "--out", task.out)
        run("grade", V1 / "memos/course.json", shutil.copy(stored, task.folder / f"{name}.json"), "--out", task.out)
    assert {name for name in visible(task.out) if name.startswith(("monitor", "feedback"))} == {
        "monitor.json",
        "feedback/bob.json.html",
    }


def hold_open(monkeypatch, fails):
    def guarded(call):
        def guard(*paths, **options):
            if fails([Path(path).name for path in paths]):
                raise PermissionError(errno.EACCES, "Access is denied")
            return call(*paths, **options)

        return guard

    for name in ("replace", "rename", "unlink"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))


@pytest.mark.parametrize("formats", ["json,csv,md,pdf", "json,csv"])
@pytest.mark.parametrize("links", [True, False])
def test_a_file_that_is_open_changes_nothing(released, monkeypatch, formats, links):
    shutil.rmtree(released.out / "tables")
    assert build(released, "json,pdf").exit_code == 0
    append(released.spec, b"seed: 7\n")
    before = contents(released.out), set(released.out.rglob("[!.]*"))
    with monkeypatch.context() as patch:
        hold_open(patch, lambda names: "memo.pdf" in names)
        if not links:
            patch.setattr(Path, "hardlink_to", lambda *_: os.stat(released.folder / "no links on this disk"))  # noqa: PTH116
        message = released.refusal("--format", formats)
    assert "memo.pdf cannot be" in message and "is unchanged" in message
    assert (contents(released.out), set(released.out.rglob("[!.]*"))) == before
    assert build(released, formats).exit_code == 0


def test_a_file_that_cannot_be_put_back_is_named(task, monkeypatch):
    task.build(["json", "md"])
    seen = []
    with monkeypatch.context() as patch:
        hold_open(patch, lambda names: seen.extend(names) or ("memo.md" in seen and MANIFEST not in names))
        message = task.write(title="New", **QUICK).refusal("--format", "json,md")
    assert "'memo.json' could not be put back" in message and "unchanged" not in message
    assert build(task, "json,md").exit_code == 0


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_a_run_killed_between_two_files_can_be_run_again(tmp_path):
    from reportgen.output import Folder

    def version(text):
        return {"memo.json": text, "memo.md": text}

    Folder(tmp_path, "memo").write(version("old"), "old")
    script = (
        "import os; from pathlib import Path; from reportgen.output import Folder; step = Path.replace\n"
        "Path.replace = lambda old, new: os.kill(os.getpid(), 9) if new.name == 'memo.md' else step(old, new)\n"
        f"Folder(Path(), 'memo').write({version('new')}, 'new')"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGKILL
    assert [(tmp_path / name).read_text() for name in version("")] == ["new", "old"]
    Folder(tmp_path, "memo").write(version("next"), "next")
    assert contents(tmp_path).keys() == {*version(""), MANIFEST}


@pytest.mark.parametrize("skills", [(2.0, 2.0), (2.0, 1e-6)])
def test_the_files_refused_in_advance_are_really_written(project, skills):
    from reportgen.render.formats import certain_files
    from reportgen.spec import load_spec

    project.task(skills=skills).build(["csv", "md"])
    certain = certain_files(["csv", "md"], ["recommendation"], Inputs.open(load_spec(project.spec)).split.axes)
    assert len(certain) == 5 and set(certain) <= visible(project.out)
