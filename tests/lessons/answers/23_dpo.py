WRONG = [
    ("beta * (log_p - reference)", "beta * log_p", "Subtract the reference"),
    ("np.logaddexp(0, -margin).mean()", "np.logaddexp(0, -margin).sum()", "Take the mean"),
    ("np.logaddexp(0, -margin)", "np.log(1 + np.exp(-margin))", "logaddexp"),
    ("[-beta, beta]", "[beta, -beta]", "The loss falls"),
]
RIGHT = [("np.exp(-np.logaddexp(0, margin))", "1 / (1 + np.exp(margin))")]
HARMLESS = {}
