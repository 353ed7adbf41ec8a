WRONG = [
    ("ends.cumsum(1) == ends", "ends.cumsum(1) == 0", "to stop was"),
    ("rewards.mean(1, keepdims=True)", "rewards.mean()", "baseline of its own"),
    ("-advantage[:, None]", "advantage[:, None]", "downhill"),
    ("np.repeat(prompts, group, axis=0)", "np.tile(prompts, (group, 1))", "np.tile does not"),
    ("count, 1, rng", "count, 0, rng", "Sample them"),
]
RIGHT = [
    ("(is_written & (ends.cumsum(1) == ends)).astype(int)", "is_written & (ends.cumsum(1) == ends)")
]
HARMLESS = {
    "answer_mask: (is_written & (ends.cumsum(1) == ends)).astype(int) → is_written & (ends.cumsum(1) == ends)": "True is 1",
    "loss_from_rewards:  = zip(ids, mask == 1, strict=True → False": "there are as many of each",
    "loss_from_rewards: , advantages(rewards.reshape(-1 → 2": "NumPy takes any negative size for −1",
}
