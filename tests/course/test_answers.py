import pytest

from reportgen.grading import notebook
from reportgen.grading.answers import find_answers
from reportgen.grading.reference import load_reference
from reportgen.grading.written import mark_answers
from tests.course import notebooks, student
from tests.course.conftest import WEEK_4

READERS = {
    "ipynb": lambda book: notebook.from_cells(book["cells"]),
    "lab": lambda book: notebook.from_html(notebooks.exported(book, "lab", bulk=1)),
    "classic": lambda book: notebook.from_html(notebooks.exported(book, "classic", bulk=1)),
}
FIGURES = {
    "slice_table": [
        {"axis": "redaction", "slice": "clean", "n": 1011, "encoder_f1": 0.2127, "decoder_f1": 0.2286, "diff": 0.0159},
        {"axis": "numeric", "slice": "numeric", "n": 2588, "encoder_f1": 0.2034, "decoder_f1": 0.2111, "diff": 0.0076},
    ],
    "temperature_scaling": {"encoder": {"T": 1.1349, "ece_pre": 0.0679}, "decoder": {"T": 1.1091, "ece_pre": 0.064}},
    "bootstrap": {"diff_ci95": [-0.0088, 0.0229], "diff_excludes_zero": False},
}


def answers(written):
    return find_answers(READERS["ipynb"](notebooks.notebook(written)), WEEK_4)


def texts(answers):
    return {section: " ".join(paragraph.text for paragraph in paragraphs) for section, paragraphs in answers.items()}


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_answers_are_found_without_prompt_code_or_wrap_up(read):
    written = ["One *two*.\n\n- three", "*TODO*", "a < b <script>x</script>", "| a | b |\n|-|-|\n| 1 | 2 |", "Last."]
    answers = find_answers(read(notebooks.notebook(written)), WEEK_4)
    assert texts(answers) == {1: "One two. three", 2: "", 3: "a < b", 4: "a | b 1 | 2", 5: "Last."}


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        (["## MEMO SECTION 2: x\n**YOUR RESPONSE:** Here.", "And here."], {2: "Here. And here."}),
        (["## MEMO SECTION 3: y\nNo marker."], {3: "No marker."}),
        (["## MEMO SECTION 3: y\n> Why?\n\n**Evidence expected:** pairs."], {3: ""}),
        (["### 1. Slices\nA", "### 2) Calibration\nB", "### Q4\nD"], {1: "A", 2: "B", 4: "D"}),
        (["## Is the gap real?\nD", "## Where errors go\nC"], {3: "C", 4: "D"}),
        (["**1. Slices.** A", "**Section II**\n\nB **Noise** b"], {1: "A", 2: "B Noise b"}),
        (["## Calibration\nB", "## Recommendation\n### Calibration again\nE"], {2: "B", 5: "Calibration again E"}),
        (["## Part 2: All Six Slice Axes\n### Slice notes\nx", "## Part 7: Memo\nText"], {}),
        (["### MEMO SECTION 4:\nYOUR RESPONSE:", "### MEMO SECTION 5:\n#### Noise\nE"], {4: "", 5: "Noise E"}),
        (["### MEMO SECTION 1:\nYOUR RESPONSE:", "## Wrap-up\nx", "## 1. Slices\nA"], {1: "A"}),
    ],
)
def test_answers_are_found_under_the_students_own_headings(read, sources, expected):
    assert texts(find_answers(read(notebooks.of_cells([*map(notebooks.prose, sources)])), WEEK_4)) == expected


def test_a_right_students_numbers_are_all_confirmed(course):
    written = answers(student.answers(course.homework, course.lab))
    marked = mark_answers(load_reference(course.reference, WEEK_4), written, [])
    assert [(len(answer.numbers), len(answer.confirmed)) for answer in marked] == [
        (3, 3),
        (4, 4),
        (2, 2),
        (2, 2),
        (1, 1),
    ]


@pytest.mark.parametrize(
    ("section", "text", "confirmed"),
    [
        (1, "On clean rows the encoder has 0.213 and the decoder .229.", ["0.213", ".229"]),
        (1, "On clean rows the encoder has 0.229 and the decoder 0.213.", []),
        (1, "On clean rows it is 0.213 for the encoder and 0.229 for the decoder.", ["0.213", "0.229"]),
        (1, "On clean rows the decoder has 22.9% vs. 21.3%.", ["22.9%", "21.3%"]),
        (1, "On clean rows the encoder has 0.21.", []),
        (1, "On clean rows the encoder has 0.203.", []),
        (1, "On non-numeric rows the encoder has 0.203.", []),
        (1, "Clean rows are easy. The learning rate was 0.213.", []),
        (1, "| slice | n | gap |\n|-|-|-|\n| clean | 1,011 | +1.6 points |", ["1,011", "+1.6 points"]),
        (1, "On clean rows the gap is -0.016.", []),
        (2, "Encoder and decoder have T of 1.13 and 1.11.", ["1.13", "1.11"]),
        (2, "The encoder's T is 1.1, and its loss 0.068.", []),
        (3, "The encoder's ECE is 0.068.", []),
        (5, "The encoder's ECE is 0.068.", ["0.068"]),
        (4, "The 95% interval is −0.009-0.023.", ["−0.009", "0.023"]),
        (4, "The interval is [-0.009, +0.023], which excludes zero.", []),
    ],
)
def test_a_number_is_confirmed_only_as_the_figure_that_it_is_said_to_be(tmp_path, section, text, confirmed):
    reference = load_reference(student.hand_in(tmp_path, {"key.json": FIGURES}), WEEK_4)
    answer = mark_answers(reference, answers([text] * 5), [])[section - 1]
    assert [piece.text for piece in answer.confirmed] == confirmed
