WRONG = [
    ("[1] * len(written))", "[1] * (len(written) - 1) + [0])", "learn to stop"),
    ("mask[:, 1:]", "mask[:, :-1]", "the tokens predicted"),
    ("np.zeros((rank, outputs))", "rng.normal(size=(rank, outputs))", "starts at 0"),
    ("one_hot - np.exp(log_p)", "np.exp(log_p) - one_hot", "The sign"),
]
RIGHT = [
    ("log_p[one_hot].reshape(ids.shape)", "np.take_along_axis(log_p, ids[..., None], -1)[..., 0]"),
    ("padded(mask)", "padded(mask) == 1", "-scored / scored.sum()", "scored / -scored.sum()"),
]
HARMLESS = {}
