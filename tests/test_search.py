import functools
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from minitfm import Transformer, TransformerConfig, nn, ops
from minitfm.data.batching import pad
from minitfm.debug.cases import perturbed
from minitfm.decoding import beam_search, cached_step, greedy_search, uncached_step
from minitfm.decoding.extensions import best_extensions
from minitfm.special_tokens import END, START

SOURCES = [[4, 5, 4, 6, 6, 5, END], [5, END], [6, 4, 4, END]]
LIMITS = np.array([9, 4, 6])
seeds = st.integers(0, 10_000)


def random_model(seed, norm="post"):
    config = TransformerConfig(vocab_size=7, d_model=8, heads=2, layers=2, d_ff=8, norm=norm)
    return perturbed(Transformer(config, seed).astype(np.float64), np.random.default_rng(seed))


def step_from(log_p, sentences):
    """A step function from log_p(sentence, prefix). Only `parents` tells it the sentence."""
    owners = np.arange(sentences)

    def step(prefixes, parents):
        nonlocal owners
        owners = owners[parents]
        rows = zip(owners.tolist(), map(tuple, prefixes.tolist()), strict=True)
        return np.array([log_p(*row) for row in rows])

    return step


def random_language(seed, words=3):
    @functools.cache
    def log_p(sentence, prefix):
        p = np.random.default_rng([seed, sentence, *prefix]).dirichlet(np.full(words + 1, 0.7))
        return np.concatenate([np.full(END, -np.inf), np.log(p)])

    return log_p


def exhaustive(log_p, words, limit, alpha):
    def score(ids):
        total = sum(log_p((START, *ids[:i]))[token] for i, token in enumerate(ids))
        return total / ((5 + len(ids)) / 6) ** alpha

    spelled = [
        itertools.product(range(END + 1, END + 1 + words), repeat=n) for n in range(limit + 1)
    ]
    candidates = [ids if len(ids) == limit else (*ids, END) for ids in itertools.chain(*spelled)]
    return [token for token in max(candidates, key=score) if token != END]


@given(seeds, st.sampled_from([0, 0.6, 2]))
def test_a_wide_beam_equals_exhaustive_search(seed, alpha):
    log_p, limits = random_language(seed), [4, 1, 3]
    found = beam_search(step_from(log_p, 3), np.array(limits), beam=4 * 27, alpha=alpha)
    expected = [exhaustive(functools.partial(log_p, i), 3, n, alpha) for i, n in enumerate(limits)]
    assert found == expected


@pytest.mark.parametrize("seed", range(3))
def test_a_wide_beam_equals_exhaustive_search_on_a_real_model(seed):
    model, source = random_model(seed), np.array(SOURCES[:1])

    @functools.cache
    def log_p(prefix):
        return ops.log_softmax(model(source, [prefix])[0, -1]).numpy()

    found = beam_search(cached_step(model, source, 4), np.array([4]), beam=4 * 27)
    assert found == [exhaustive(log_p, 3, 4, 0.6)]


@given(seeds, st.sampled_from([0, 0.6, 2]))
def test_a_beam_of_one_equals_greedy(seed, alpha):
    log_p = random_language(seed)
    greedy = greedy_search(step_from(log_p, 3), LIMITS)
    assert beam_search(step_from(log_p, 3), LIMITS, beam=1, alpha=alpha) == greedy


@given(seeds, st.integers(1, 6), st.booleans())
def test_the_best_extensions_are_those_that_sorting_finds(seed, beam, is_first_step):
    rng, each = np.random.default_rng(seed), 1 if is_first_step else beam
    size = 7 if is_first_step else 4  # enough extensions to fill the beam; later, from several rows
    log_p, next_log_p = rng.standard_normal((3, each)), rng.standard_normal((3 * each, size))
    every = (log_p.reshape(-1, 1) + next_log_p).reshape(3, -1)
    order = np.argsort(-every)[:, :beam]
    found, rows, tokens = best_extensions(log_p, next_log_p, beam)
    assert (found == np.take_along_axis(every, order, 1)).all()
    assert (rows == order // size + each * np.arange(3)[:, None]).all()
    assert (tokens == order % size).all()


# B draws level with A at 5 tokens, since (10/7)^0.6 > 1.2 > (9/7)^0.6. A ends at 2.
@pytest.mark.parametrize(
    ("alpha", "lookahead", "winner"),
    [(0.6, 0, [5] * 9), (0, 0, [4]), (0.6, 3, [5] * 9), (0.6, 2, [4])],
)
def test_search_does_not_stop_at_the_first_ending(alpha, lookahead, winner):
    def log_p(sentence, prefix):  # A is 4, END at −1.0; B is nine 5s, END at −1.2
        row = np.full(6, -np.inf)
        if prefix == (START,):
            row[4], row[5] = -1.0, -1.2
        else:
            row[END if prefix[1] == 4 or len(prefix) == 10 else 5] = 0
        return row

    found = beam_search(step_from(log_p, 1), np.array([20]), 2, alpha, lookahead=lookahead)
    assert found == [winner]


@pytest.mark.parametrize("norm", ["post", "pre"])
@pytest.mark.parametrize("search", [greedy_search, beam_search])
@pytest.mark.parametrize("seed", range(3))
def test_cached_equals_uncached_at_every_step(seed, search, norm):
    model, source, steps = random_model(seed, norm), pad(SOURCES), []
    cached, uncached = cached_step(model, source, 9), uncached_step(model, source)

    def both(prefixes, parents):
        steps.append(cached(prefixes, parents))
        assert_allclose(steps[-1], uncached(prefixes, parents), atol=1e-12)
        steps[-1][:, END] = -np.inf  # so that each sentence runs on to its own limit
        return steps[-1]

    search(both, LIMITS)
    assert len(steps) == LIMITS.max()


@pytest.mark.parametrize("search", [greedy_search, beam_search])
@pytest.mark.parametrize("seed", range(5))
def test_a_sentence_is_translated_the_same_alone_and_in_a_batch(seed, search):
    model = random_model(seed)
    together = search(cached_step(model, pad(SOURCES), 9), LIMITS)
    for i, source in enumerate(SOURCES):
        assert search(cached_step(model, pad([source]), 9), LIMITS[i : i + 1]) == [together[i]]
        assert len(together[i]) <= LIMITS[i] and all(token > END for token in together[i])


@pytest.mark.parametrize("search", [greedy_search, beam_search])
def test_a_model_that_never_ends_stops_at_each_sentences_own_limit(search):
    endless = step_from(lambda *_: np.array([-np.inf] * 4 + [-0.1, -3]), 3)
    assert search(endless, LIMITS) == [[4] * 9, [4] * 4, [4] * 6]


def test_the_cache_takes_several_tokens_at_once_and_refuses_too_many():
    model, target, cache = random_model(0), np.array([[START, 4, 5, 6, 4]]), nn.KVCache(5)
    memory = model.encode(SOURCES[:1])
    parts = [model.decode(part, memory, cache).numpy() for part in (target[:, :2], target[:, 2:])]
    assert_allclose(np.concatenate(parts, 1), model.decode(target, memory).numpy(), atol=1e-12)
    with pytest.raises(ValueError, match="holds 5 tokens"):
        model.decode(target[:, :1], memory, cache)
