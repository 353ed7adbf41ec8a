"""BLEU and chrF of raw text, by sacreBLEU, with the signatures that make them comparable."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from minitfm.errors import InputError

HAN = re.compile("[\u3400-\u9fff]")
OTHER_UNSPACED = re.compile("[\u3040-\u30ff\u0e00-\u109f\u1780-\u17ff]")  # kana, Thai to Khmer


class Scores(NamedTuple):
    bleu: float
    chrf: float
    signature: str  # BLEU's
    chrf_signature: str
    exact: float  # the share of translations that equal their reference
    sentences: int


def score(translations: Sequence[str], references: Sequence[str]) -> Scores:
    """Scores a corpus that has one reference for each translation."""
    from sacrebleu.metrics import BLEU, CHRF

    translations, references = list(translations), list(references)
    if len(translations) != len(references) or not references:
        raise InputError(
            f"there are {len(translations)} translations and {len(references)} references. "
            "Give one reference for each translation, and at least one of each."
        )
    # `force` only silences a warning about text that looks tokenized; the score is the same.
    bleu, chrf = BLEU(tokenize=bleu_tokenizer(references), force=True), CHRF()
    reference_sets = [references]  # sacreBLEU takes a list of whole corpora, not of sentences
    return Scores(
        bleu=bleu.corpus_score(translations, reference_sets).score,
        chrf=chrf.corpus_score(translations, reference_sets).score,
        signature=str(bleu.get_signature()),
        chrf_signature=str(chrf.get_signature()),
        exact=sum(map(str.__eq__, translations, references)) / len(references),
        sentences=len(references),
    )


def bleu_against(references: Sequence[str]) -> Callable[[Sequence[str]], float]:
    """For scoring many sets of translations: the references' n-grams are counted only once."""
    from sacrebleu.metrics import BLEU

    bleu = BLEU(tokenize=bleu_tokenizer(references), force=True, references=[list(references)])
    return lambda translations: bleu.corpus_score(translations, None).score


def sentence_scores(translations: Sequence[str], references: Sequence[str]) -> list[float]:
    """Each translation's own chrF."""
    from sacrebleu.metrics import CHRF

    chrf, pairs = CHRF(), zip(translations, references, strict=True)
    return [chrf.sentence_score(translation, [reference]).score for translation, reference in pairs]


def p_values(systems: Sequence[Sequence[str]], references: Sequence[str]) -> list[float | None]:
    """How likely each system's gap in BLEU to the first is, if they are in truth equally good.

    This is the paired bootstrap (Koehn 2004), as `sacrebleu --paired-bs` runs it: it draws 1,000
    other test sets from this one, and sees how much the gap varies.
    """
    from sacrebleu.metrics import BLEU
    from sacrebleu.significance import PairedTest

    if len(systems) == 1:
        return [None]
    metrics = {"BLEU": BLEU(tokenize=bleu_tokenizer(references), force=True)}
    named: Any = [(str(number), list(system)) for number, system in enumerate(systems)]
    results: Any = PairedTest(named, metrics, [list(references)], test_type="bs")()[1]
    first, *others = results["BLEU"]
    # It counts only the gaps that are wider, and so would call no gap at all highly significant.
    return [None, *(1.0 if each.score == first.score else each.p_value for each in others)]


def bleu_tokenizer(references: Sequence[str]) -> str:
    """BLEU counts words, so a script that puts no spaces between them is split by character."""
    letters = "".join(c for line in references[:1000] for c in line if c.isalpha())
    if len(OTHER_UNSPACED.findall(letters)) > 0.2 * len(letters):
        return "char"
    return "zh" if len(HAN.findall(letters)) > 0.2 * len(letters) else "13a"
