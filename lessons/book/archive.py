"""A reader's answers as one zip file, laid out like lessons/exercises. This runs in the browser."""

import io
import zipfile
import zlib
from importlib.util import decode_source
from pathlib import PurePosixPath

from lessons.tools.exercises import BLANKS, Exercise, exercises, stages
from lessons.tools.marking import Wrong

MOST_BYTES = 200_000  # of one answer


def packed(answers: dict[str, str]) -> bytes:
    """What is not answered goes in as its blank, so that the folder is whole."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(BLANKS.rglob("*.py")):
            name = path.relative_to(BLANKS).as_posix()
            archive.writestr(name, answers.get(name, path.read_text(encoding="utf-8")))
        for name in answers.keys() & set(map(_attempt_at, stages())):
            archive.writestr(name, answers[name])
    return content.getvalue()


def unpacked(content: bytes) -> dict[str, str]:
    """The answers that are not blank. They are known by their names, in whatever folder."""
    known = [each.name for each in exercises() + stages()] + list(map(_attempt_at, stages()))
    names = {PurePosixPath(name).name: name for name in known}
    answers: dict[str, str] = {}
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        for entry in archive.infolist():
            if not (name := names.get(PurePosixPath(entry.filename.replace("\\", "/")).name)):
                continue
            if entry.file_size > MOST_BYTES:
                raise Wrong(f"{entry.filename} is too large for an answer.")
            code = _text_of(archive.read(entry), entry.filename)
            is_blank = (BLANKS / name).is_file() and code == (BLANKS / name).read_text("utf-8")
            if not is_blank and answers.setdefault(name, code) != code:
                raise Wrong(f"The archive has two answers named {name}. Zip just one folder.")
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:  # the last is for a password
        raise Wrong("That is not a zip archive that can be read.") from error
    if not answers:
        raise Wrong(f"The archive has no answers. They have names such as {min(names)}.")
    return answers


def _attempt_at(stage: Exercise) -> str:
    """Where lessons.borrow, too, keeps a learner's own version of a borrowed stage."""
    return stage.name.replace("/", "/attempt1_")


def _text_of(content: bytes, name: str) -> str:
    try:
        return decode_source(content)
    except (UnicodeError, SyntaxError) as error:
        raise Wrong(f"Python cannot read the text of {name}. Save it as UTF-8.") from error
