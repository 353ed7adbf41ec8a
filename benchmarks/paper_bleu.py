"""BLEU as the papers on Multi30k report it: of lowercased text, cut into words by Moses."""

from collections.abc import Sequence

from sacrebleu.metrics import BLEU

from minitfm.data.held_out import pairs_to_score
from minitfm.pipelines.scoring import score
from minitfm.pipelines.translator import Translator

TEST_SETS = {"test2016": "test", "test2017": "test2017", "MSCOCO": "mscoco"}  # with each's --split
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


def on_test_sets(translator: Translator) -> dict[str, dict[str, float]]:
    """For each of Multi30k's test sets, the cased BLEU and that of the papers."""
    scores = {}
    for name, split in TEST_SETS.items():
        pairs, _ = pairs_to_score("multi30k", None, split, translator.languages, ())
        both = translator.translate(pairs.sources, split=False), pairs.targets
        scores[name] = {"cased": round(score(*both).bleu, 2), "paper": round(paper_bleu(*both), 2)}
    return scores
