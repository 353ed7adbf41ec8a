import tracemalloc

import numpy as np

from lessons.tools.marking import expect, require


def random(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


def peak_megabytes(function, *arguments):
    tracemalloc.start()
    try:
        function(*arguments)
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def check_weight_gradient(answer):
    """The weight's gradient is still right."""
    x, dy = random(3, 4, 5), random(3, 4, 2)
    wanted = np.einsum("bti,bto->io", x, dy)
    mistakes = {"That is its transpose. W is [inputs, outputs].": wanted.T}
    expect("weight_gradient", answer.weight_gradient(x, dy), wanted, mistakes=mistakes)


def check_one_product(answer):
    """It does not make a gradient for each sentence."""
    used = peak_megabytes(answer.weight_gradient, random(200, 2, 64), random(200, 2, 64))
    hint = "Reshape both to [positions, width], and one product does the sum too."
    require(used < 1, f"weight_gradient took {used:.1f} MB, and should take under 1. {hint}")


def check_log_totals(answer):
    """The totals are still right, for large logits and an odd number of rows."""
    x, table = 300 * random(1031, 4), random(7, 4)
    hint = "Subtract each row's largest logit, and do not forget the last, shorter chunk."
    expect("log_totals", answer.log_totals(x, table), np.logaddexp.reduce(x @ table.T, 1), hint)


def check_chunks(answer):
    """The logits never exist whole."""
    used = peak_megabytes(answer.log_totals, random(4000, 4), random(500, 4))
    hint = "The logits alone are 16 MB. Take a few hundred rows at a time."
    require(used < 8, f"log_totals took {used:.1f} MB, and should take under 8. {hint}")
