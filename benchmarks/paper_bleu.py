"""BLEU as the papers on Multi30k report it: of lowercased text, cut into words by Moses."""

from collections.abc import Sequence

from sacrebleu.metrics import BLEU

PUBLISHED = 41.02  # Transformer-Tiny on test2016, English to German (Wu et al. 2021)


def tokenised(lines: Sequence[str], language: str = "de") -> list[str]:
    """The three steps that made Multi30k's own `lc.norm.tok` files."""
    from sacremoses import MosesPunctNormalizer, MosesTokenizer

    normalizer, tokenizer = MosesPunctNormalizer(language), MosesTokenizer(language)
    return [
        tokenizer.tokenize(normalizer.normalize(line.lower()), return_str=True) for line in lines
    ]


def paper_bleu(translations: Sequence[str], references: Sequence[str]) -> float:
    """What Moses' multi-bleu.perl computes: no further tokenising, and no smoothing."""
    metric = BLEU(tokenize="none", smooth_method="none", force=True)
    return metric.corpus_score(tokenised(translations), [tokenised(references)]).score
