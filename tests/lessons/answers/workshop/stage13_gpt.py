WRONG = [
    (", causal_mask(k.shape[1])[-time:])", ")", "a mask"),
    ("layer_norm(x, weights) @", "x @", "one more norm"),
    ("start + np.arange", "np.arange", "positions go on"),
    ("logits / temperature", "logits * temperature", "Divide by the temperature"),
    ('("query", "key", "value"), qkv', '("key", "query", "value"), qkv', "The thirds"),
]
RIGHT = [
    (
        "np.array([rng.choice(len(p), p=p) for p in np.exp(log_softmax(logits / temperature))])",
        "(logits / temperature + rng.gumbel(size=logits.shape)).argmax(-1)",
    )
]
HARMLESS = {
    'from_gpt2:  "key", "value"), qkv, strict=True → False': "there are three of each",
    "causal_attention:  [swap(reshape(each, (batch, -1 → 2": "NumPy takes any negative size for −1",
    "gpt: start, table, new = cache[0 → 1": "every layer has as many tokens",
    "gpt: start, table, new = cache[0][0 → 1": "there are as many values as keys",
}
