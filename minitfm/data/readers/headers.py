"""Finding a table's header, and in it the two columns to read."""

from minitfm.data.readers.languages import (
    UNNAMED,
    Request,
    fold,
    is_filler,
    language_of,
    matches,
    role_of,
)
from minitfm.errors import InputError

ROWS_SEARCHED = 30  # titles and notes may stand above the header


def looks_like_header(cells: list[str], request: Request | None) -> bool:
    """Whether two cells name different things: languages, roles, or what `--pair` asks for."""
    wanted = {fold(side.column or side.name) for side in request or ()}
    meanings = {
        fold(cell) if fold(cell) in wanted else language_of(cell) or role_of(cell)
        for cell in cells
        if not cell.strip().isdecimal()
    }
    has_plain_text = "target" in meanings and any(map(is_filler, cells))  # sentence, translation
    return len(meanings - {None}) > 1 or has_plain_text


def is_heading(cell: str) -> bool:
    return bool(language_of(cell) or role_of(cell) or is_filler(cell))


def named_columns(names: list[str], request: Request | None, file: str) -> tuple[int, int] | None:
    """The source's and the target's column, if `names` is a header that tells."""
    roles = [[i for i, name in enumerate(names) if role_of(name) == role] for role in UNNAMED]
    if roles[1] and not roles[0]:  # sentence, translation
        roles[0] = [i for i, name in enumerate(names) if is_filler(name)]
    languages = [i for i, name in enumerate(names) if language_of(name)]
    if len(languages) == 1 and not any(roles):  # beside English, Cebuano is a language
        languages = [i for i, n in enumerate(names) if language_of(n, however_small=len(n) > 3)]

    if request:
        found = [matches(side, names) for side in request]
        # "source" and "target" will do for a language, but not for a column asked for by name.
        free = [[i for i in ids if i not in found[0] + found[1]] for ids in roles]
        for this, side in enumerate(request):
            if not found[this] and side.is_language and not side.column:
                found[this] = free[this] or free[1 - this] * bool(found[1 - this])
    elif len({fold(names[i]) for i in languages}) > 1:
        languages.sort(key=lambda i: "target" in fold(names[i]).split())  # Target (de), Source (en)
        found = [languages[:1], languages[1:]]
    else:
        found = [roles[0] or languages, roles[1] or languages]

    if not all(found) or found[0] == found[1]:
        return None
    if len(found[0]) > 1 or len(found[1]) > 1:
        rivals = sorted({*found[0], *found[1]})
        source = found[0][0]
        target = next(i for i in found[1] + found[0] if i != source)
        are_distinct = len({fold(names[i]) for i in rivals}) == len(rivals)
        example = ",".join(names[i] if are_distinct else str(i + 1) for i in (source, target))
        raise InputError(
            f"{file} has more than two columns that fit: {', '.join(names[i] for i in rivals)}. "
            f'Choose two, as in --pair "{example}".'
        )
    return found[0][0], found[1][0]
