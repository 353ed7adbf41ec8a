"""The book runs its blocks, its exercises and the playground, in a real browser."""

import subprocess
import sys

import pytest
from book_reader import CONTROL, ENTER, ESCAPE, TAB, code_in, find, status_of

import minitfm
from lessons.tools.exercises import BLANKS, SOLUTIONS, stages
from lessons.tools.pages import ROOT, Lesson, lesson_paths
from lessons.tools.running import agrees

pytestmark = pytest.mark.full


def test_a_block_is_run_edited_stopped_and_reset(reader):
    cells = reader.open("07-attention", "cell")
    cell = next(cell for cell in cells if "def attention_backward" in cell.text)
    stored = find(cell, ".output")[0].text
    assert not [path for path in reader.requests if "runtime" in path or "worker" in path]
    assert reader.press(cell, "Run") == stored  # for which it needs three earlier blocks
    assert any("runtime" in path for path in reader.requests)

    reader.click(cell, "Edit")
    reader.write(cell, "print('<img src=x><b>', query)\n1 / 0")  # `query` is a new need
    printed = reader.press(cell, "Run")
    assert printed.startswith("<img src=x><b> [4. 0. 0. 0.]") and "ZeroDivisionError" in printed
    assert not find(cell, "img, b")

    reader.write(cell, "while True:\n    print('again')")
    reader.click(cell, "Run")
    reader.until(lambda: "left out" in cell.text)
    reader.click(cells[0], "Run")
    assert "Something else" in status_of(cells[0])
    assert reader.press(cell, "Stop").count("again") < 1000 and status_of(cell) == "Stopped."

    reader.write(cell, "")
    area = find(cell, "textarea")[0]
    area.send_keys("if keys.any():", ENTER, "print(6 * 7)", CONTROL, ENTER)
    assert reader.wait(cell) == "42"
    area.send_keys(TAB)
    assert code_in(cell) == "if keys.any():\n    print(6 * 7)    "
    area.send_keys(ESCAPE, TAB)
    assert reader.browser.switch_to.active_element.text == "Run"

    reader.click(cell, "Reset")
    reader.browser.switch_to.alert.accept()
    assert "def attention_backward" in cell.text and stored in cell.text


def test_a_block_that_cannot_run_says_why(reader):
    reader.open("13-decoding-and-bleu", "cell")
    notes = [note.text for note in find(reader.browser, ".cell.stored:not(details *) .note")]
    assert "it needs sacrebleu" in notes[0] and "it needs scoring, and so sacrebleu" in notes[1]
    assert not find(reader.browser, ".cell.stored button")


@pytest.mark.parametrize("number", [0, 5, 11, 14])
def test_a_lesson_on_the_bundled_model_runs_but_for_its_plots(reader, number):
    (path,) = lesson_paths([number])
    blocks = [
        b for b in Lesson.read(path).blocks if b.runs and not b.options.keys() & {"figure", "long"}
    ]
    cells = reader.open(path.stem, "cell")
    reader.browser.execute_script(
        "for (const d of document.querySelectorAll('details')) d.open = 1"
    )
    for block, cell in zip(blocks, cells, strict=True):
        printed = reader.press(cell, "Run")
        assert status_of(cell) == "Done." and agrees(block, printed + "\n" * bool(printed)), printed


def test_a_visitor_follows_a_sentence_of_their_own(reader):
    def followed(text):
        message = reader.type(place, text)
        reader.browser.switch_to.frame(find(reader.browser, "iframe.explain")[0])
        shown = "return ['text', 'written'].map(id => document.getElementById(id)?.textContent)"
        reader.until(lambda: message or reader.browser.execute_script(shown)[0] == text)
        written = reader.browser.execute_script(shown)[1]
        assert not find(reader.browser, "b, img")
        reader.browser.switch_to.default_content()
        return message or written

    (place,) = reader.open("../index", "front")
    assert followed("  ") == "Type an English sentence first."
    assert not [path for path in reader.requests if "runtime" in path]
    for text in (
        "My sister wants to buy a new house in Berlin.",
        "I LOVE YOU",
        "<b>A</b> <img src=x>",
    ):
        assert [followed(text)] == minitfm.load().translate([text], split=False)
    assert "too long" in followed("A dog runs. " * 12)


def test_an_exercise_is_marked_as_on_the_command_line_and_is_kept(reader, tmp_path):
    def on_the_command_line(code):
        (tmp_path / name).write_text(code, encoding="utf-8")
        command = [sys.executable, "-m", "lessons.check", "7", "--answers", tmp_path]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
        return done.stdout.replace(str(tmp_path / name), name).partition(" Ours is")[0].split()

    name = "07_attention.py"
    right = (SOLUTIONS / name).read_text(encoding="utf-8")
    wrong = right.replace("np.sqrt(", "abs(")
    (place,) = reader.open("07-attention", "exercise")
    for code, verdict in (wrong, "WRONG"), (right, "Solved."):
        reader.write(place, code)
        report = reader.press(place, "Check").split()
        assert verdict in report and report == on_the_command_line(code)

    (place,) = reader.open("07-attention", "exercise")
    assert code_in(place) == right
    assert reader.downloaded(place, "Download", name).read_text(encoding="utf-8") == right

    reader.click(place, "Reset")
    reader.browser.switch_to.alert.dismiss()
    assert code_in(place) == right
    reader.click(place, "Reset")
    reader.browser.switch_to.alert.accept()
    assert code_in(place) == (BLANKS / name).read_text(encoding="utf-8")


def test_a_stage_builds_on_the_readers_own(reader):
    solved = {f"minitfm/{s.name}": (SOLUTIONS / s.name).read_text("utf-8") for s in stages()[:11]}
    (place,) = reader.open("workshop/11-beam", "exercise")
    reader.write(place, solved.popitem()[1])
    assert "is not written yet" in reader.press(place, "Check")  # in an earlier stage

    reader.browser.execute_script("Object.assign(localStorage, arguments[0])", solved)
    assert "Solved." in reader.press(place, "Check")


def test_the_stages_of_the_gpt_are_checked_in_the_page(reader):
    reader.open("workshop/README", "answers")
    solved = {f"minitfm/{s.name}": (SOLUTIONS / s.name).read_text("utf-8") for s in stages()}
    reader.browser.execute_script("Object.assign(localStorage, arguments[0])", solved)
    for page in "12-bpe", "13-gpt", "14-tuning", "15-rewards":
        (place,) = reader.open(f"workshop/{page}", "exercise")
        assert "Solved." in reader.press(place, "Check")


def test_stage_9_is_checked_and_the_learners_code_translates(reader):
    (own,), (place,) = stages(9), reader.open("workshop/09-greedy", "exercise")
    reader.click(place, "Borrow 8 earlier stages")
    reader.agree()
    assert "`load_weights` is not written yet" in reader.type(place, "I like cats.")

    right = (SOLUTIONS / own.name).read_text("utf-8")
    for code, is_right in (right.replace("[0, -1]", "[0, 0]"), False), (right, True):
        reader.write(place, code)
        assert ("Solved." in reader.press(place, "Check")) == is_right
        assert reader.type(place, "I like cats.") == ""
        written = find(place, ".printed strong")[0].text
        assert ([written] == minitfm.load().translate(["I like cats."], beam=1)) == is_right


def test_the_playground_learns_and_fails_without_its_parts(reader):
    def accuracy():
        assert reader.press(place, "Train") == ""
        return int(status_of(place).removeprefix("Done: ").partition("%")[0])

    (place,) = reader.open("playground", "playground")
    assert not [path for path in reader.requests if "runtime" in path]
    assert accuracy() >= 95 and find(place, ".heads rect")
    reader.click(place, "the positions")
    assert accuracy() < 10
    reader.until(lambda: len(find(place, "polyline.earlier")) == 2)
    reader.click(place, "the positions")
    reader.click(place, "the mask")
    assert accuracy() < 90

    assert [name.text for name in find(place, ".runs span")] == [
        "as given",
        "no positions",
        "no mask",
    ]
    assert "gradients are right" in reader.press(place, "Check gradients")
    reader.write(place, code_in(place).replace("(dp - (p * dp).sum(-1, keepdims=True))", "dp"))
    assert "the op at fault is softmax" in reader.press(place, "Check gradients")


def test_the_playground_names_a_curve_by_its_change_and_forgets_a_stopped_runs_length(reader):
    (place,) = reader.open("playground", "playground")
    given = code_in(place)
    reader.write(place, given.replace("6, 24, 2", "6, 24, 5"))
    assert reader.press(place, "Train").startswith("5 heads cannot share a width of 24")
    reader.write(place, given.replace("150, 24,", "99999, 24,"))
    assert status_of(place) == "The code has changed since this result."
    reader.click(place, "Train")
    reader.until(lambda: "99999 steps" in place.text)
    reader.press(place, "Stop")
    assert find(place, ".runs span")[0].text == "STEPS = 99999" and "99999 steps" not in place.text


def test_from_a_file_the_page_says_how_to_run_it(book, browser):
    browser.get((book[0] / "lessons" / "playground.html").as_uri())
    assert "python -m lessons.book --open" in find(browser, ".playground")[0].text
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
