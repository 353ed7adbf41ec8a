"""A model learns from single sentences, so a longer line is divided. It is never cut short."""

import itertools
import re
from collections.abc import Iterator

from minitfm.data.tokenizer import Tokenizer

OPENING, CLOSING = "\"“„«»‘‚'([「『", "\"”“»«’'‘)]」』"
MARKS = re.escape(OPENING + CLOSING)
# The library never divides a quotation, nor what lies between two marks for inches. So it is not
# shown those marks, except for one that follows the end of a sentence: "Stop!" he said.
HIDDEN_MARK = re.compile(rf"(?<![.!?,。！？])[{MARKS}]")
# It also takes "ill." and "art." for abbreviations. In English, few come before a capital.
ABBREVIATIONS = "vs|cf|viz|al|etc|approx|incl|esp|feat|ft|mr|mrs|ms|dr|prof|st"
FALSE_ABBREVIATION = re.compile(rf"(?<= )(?!(?:{ABBREVIATIONS})\.)[a-z]{{2,}}\. +(?=[A-Z][a-z ])")
# And it misses these ends: (One.) (Two.)   One… Two.   One in the U.S. The other is not.
MISSED_END = re.compile(
    rf"[.!?][{re.escape(CLOSING)}] +(?=[{re.escape(OPENING)}][A-Z])|… +(?=[A-HJ-Z])"
    r"|\. +(?=(?:An?|The|He|She|It|We|They|There|This) [a-z])"
)
EMOJI = re.compile(" *[\u2600-\u27bf\U0001f000-\U0001faff][\ufe0f\u200d]*")
UNSPACED = "[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]"  # Chinese and Japanese


def sentences_in(line: str, language: str) -> list[str]:
    """The library knows each language's abbreviations. For any other, it takes English's."""
    import sentencex

    def ends_in(text: str) -> Iterator[int]:
        end = 0
        for piece in filter(None, map(str.strip, sentencex.segment(language, text))):
            yield (end := text.index(piece, end) + len(piece))

    cuts = set(ends_in(line := line.encode(errors="replace").decode()))
    if (hidden := HIDDEN_MARK.sub(" ", line)) != line:
        cuts |= {cut for cut in ends_in(hidden) if not line[cut : cut + 9].lstrip()[:1].islower()}
    if language == "en":
        cuts |= {found.end() for found in FALSE_ABBREVIATION.finditer(line)}
    cuts = {cut for cut in cuts if not re.match(rf"[{MARKS}]+(\s|[,.]|$)", line[cut : cut + 9])}
    cuts |= {found.end() for found in MISSED_END.finditer(line)}
    pieces = (line[a:b].strip() for a, b in itertools.pairwise([0, *sorted(cuts), len(line)]))
    return list(filter(None, pieces))


def set_aside(sentence: str, tokenizer: Tokenizer) -> tuple[str, str, str]:
    """What goes before the translation, what the model reads, and what goes after it.

    A model makes words of marks around a whole sentence, and of emoji that it has never seen.
    """
    before = after = ""
    marks = len(re.findall(f"[{MARKS}]", re.sub(r"(?<=\w)['’]", "", sentence)))
    opens, closes = sentence[0] in OPENING, len(sentence) > 1 and sentence[-1] in CLOSING
    if marks == opens + closes:
        before, after = sentence[0] * opens, sentence[-1] * closes
    text = sentence.removeprefix(before).removesuffix(after)
    if "…" in text and not tokenizer.has_seen("…"):
        text = text.replace("…", "...")
    if (emoji := "".join(EMOJI.findall(text)).strip()) and not tokenizer.has_seen(emoji[0]):
        return before, EMOJI.sub("", text).strip(), f" {emoji}{after}"
    return before, text, after


def divide(ids: list[int], tokenizer: Tokenizer, limit: int) -> list[list[int]]:
    """Parts of up to `limit` ids. Each ends at a comma if it can, and else at the end of a word."""
    pieces, parts, first = tokenizer.pieces(ids), [], 0
    while first < len(ids):
        stop = first + limit
        if stop < len(ids):
            words = [i for i in range(stop, first, -1) if pieces[i].startswith("▁")]
            clauses = [i for i in words if pieces[i - 1][-1] in ",;:" and i > first + limit // 3]
            stop = (clauses or words or [stop])[0]
        parts.append(ids[first:stop])
        first = stop
    return parts


def joined(texts: list[str]) -> str:
    """With a space between any two, but in a script that has none."""
    lines = "\n".join(filter(None, texts))
    return re.sub(f"(?<={UNSPACED})\n(?={UNSPACED})", "", lines).replace("\n", " ")
