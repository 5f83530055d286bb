import pytest

from reportgen.grading import notebook
from reportgen.grading.quoted import mark_answers
from reportgen.grading.reference import load_reference
from tests.course import student

READERS = {
    "ipynb": lambda written: notebook.from_cells(student.notebook(written)["cells"]),
    "html": lambda written: notebook.from_html(student.exported(written, bulk=1)),
}
FIGURES = {
    "slice_table": [
        {"axis": "redaction", "slice": "clean", "n": 1011, "encoder_f1": 0.2127, "decoder_f1": 0.2286, "diff": 0.0159},
        {"axis": "numeric", "slice": "numeric", "n": 2588, "encoder_f1": 0.2034, "decoder_f1": 0.2111, "diff": 0.0076},
    ],
    "temperature_scaling": {"encoder": {"T": 1.1349, "ece_pre": 0.0679}, "decoder": {"T": 1.1091, "ece_pre": 0.064}},
    "bootstrap": {"diff_ci95": [-0.0088, 0.0229]},
}


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_answers_are_found_without_prompt_code_or_wrap_up(read):
    found = read(["One *two*.\n\n- three", "", "a < b <script>x</script>", "| a | b |\n|-|-|\n| 1 | 2 |", "Last."])
    assert {section: [each.text for each in paragraphs] for section, paragraphs in found.items()} == {
        1: ["One two.", "three"],
        2: [],
        3: ["a < b <script>x</script>"],
        4: ["a | b", "1 | 2"],
        5: ["Last."],
    }


def test_an_answer_may_be_on_the_prompts_line_or_in_its_own_cell():
    sources = ["## MEMO SECTION 2: x\n**YOUR RESPONSE:** Here.", "And here.", "## MEMO SECTION 3: y\nNo marker."]
    found = notebook.from_cells([{"cell_type": "markdown", "source": source} for source in sources])
    assert [[each.text for each in found[section]] for section in (2, 3)] == [["Here.", "And here."], ["No marker."]]


def test_a_right_students_numbers_are_all_confirmed(course):
    answers = READERS["html"](student.answers(course.homework, course.lab))
    marked = mark_answers(load_reference(course.reference), answers, [])
    assert [(len(each.numbers), len(each.confirmed)) for each in marked] == [(3, 3), (4, 4), (2, 2), (2, 2), (1, 1)]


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
    ],
)
def test_a_number_is_confirmed_only_as_the_figure_that_it_is_said_to_be(tmp_path, section, text, confirmed):
    reference = load_reference(student.hand_in(tmp_path, {"key.json": FIGURES}))
    answer = mark_answers(reference, READERS["ipynb"]([text] * 5), [])[section - 1]
    assert [piece.text for piece in answer.confirmed] == confirmed
