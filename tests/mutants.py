"""Plants one fault at a time in every backward of ops/, and counts those that gradcheck catches.

Run it with `python tests/mutants.py`.
"""

import ast
import copy
import inspect
import warnings
from collections import Counter
from functools import partial

import numpy as np

from minitfm import GradientError, Tensor, gradcheck, op, ops
from minitfm.autograd import Op
from minitfm.debug.cases import Case, op_cases
from minitfm.ops import basic, extras

OTHER_OPERATOR = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult}
# These do the calculus for a backward: the helpers whole, and the others in a block of their own.
HELPERS = ("unbroadcast", "score_logits", "sum_rows_by_id", "zero_unless")


def parsed(code):
    return ast.parse(code).body[0]


def faults_of(node):
    """What could stand in this node's place, each with the kind of fault."""
    text = ast.unparse(node)
    if isinstance(node, ast.BinOp | ast.AugAssign) and type(node.op) in OTHER_OPERATOR:
        changed = copy.deepcopy(node)
        changed.op = OTHER_OPERATOR[type(node.op)]()
        yield "an operator changed", changed
    if isinstance(node, ast.BinOp):
        yield from (("a term dropped", side) for side in (node.left, node.right))
    if isinstance(node, ast.UnaryOp):
        yield "a sign flipped", node.operand
    if isinstance(node, ast.AugAssign):
        yield "a term dropped", ast.Pass()
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        yield "a term dropped", node.func.value
    if isinstance(node, ast.Call) and node.args and not isinstance(node.args[0], ast.Starred):
        yield "a term dropped", node.args[0]
    if isinstance(node, ast.Constant) and type(node.value) in (int, float):
        yield "a factor changed", ast.Constant(node.value + 1)
    if isinstance(node, ast.BinOp | ast.Call | ast.Name) and isinstance(
        getattr(node, "ctx", ast.Load()), ast.Load
    ):
        yield "a sign flipped", parsed(f"-({text})").value
        yield "a factor changed", parsed(f"({text}) * 1.001").value


def parts_of_backward(function):
    """The closures in it, and what it does only if a gradient is wanted."""
    for node in ast.walk(function):
        is_inner = isinstance(node, ast.Lambda | ast.FunctionDef) and node is not function
        if is_inner or (isinstance(node, ast.If) and "is_recording" in ast.unparse(node.test)):
            yield from node.body if isinstance(node.body, list) else [node.body]


def mutated(function, parts):
    def with_fault(place, fault):
        tree = copy.deepcopy(function)
        target = list(ast.walk(tree))[place]

        class Planter(ast.NodeTransformer):
            def visit(self, node):
                return copy.deepcopy(fault) if node is target else self.generic_visit(node)

        return ast.fix_missing_locations(Planter().visit(tree))

    inside = {id(node) for part in parts for node in ast.walk(part)}
    for place, node in enumerate(ast.walk(function)):
        for kind, fault in faults_of(node) if id(node) in inside else ():
            yield kind, with_fault(place, fault)


def source_of(function):
    tree = parsed(inspect.getsource(function))
    tree.decorator_list = []
    return tree


def compiled(tree, names):
    exec(ast.unparse(tree), names := dict(names))
    return names[tree.name]


def mutants_of(original):
    """Functions on arrays, each with the kind of its fault and its code."""
    tree, names = source_of(original), original.__globals__
    for kind, faulty in mutated(tree, list(parts_of_backward(tree))):
        yield kind, ast.unparse(faulty), compiled(faulty, names)
    for name in (name for name in HELPERS if f"{name}(" in ast.unparse(tree)):
        helper = source_of(names[name])
        for kind, faulty in mutated(helper, helper.body):
            changed = names | {name: compiled(faulty, names[name].__globals__)}
            yield kind, ast.unparse(faulty), compiled(tree, changed)

    def overwriting(factor, *arrays, **settings):
        def spoiling(dy):
            shares = copy.deepcopy(backward(dy))  # so that the gradient itself stays right
            dy *= factor
            return shares

        result, backward = original(*arrays, **settings)
        return result, spoiling

    for factor in (0, -1, 2):
        yield "dy overwritten", f"dy *= {factor}", partial(overwriting, factor)


def behaviour(on_arrays, inputs, settings):
    """The result and the gradients, straight from the function, with no help from the checker."""
    result, backward = on_arrays(*copy.deepcopy(inputs), **settings)
    dy = np.array(np.random.default_rng(7).standard_normal(np.shape(result)))
    result, shares = np.array(result), backward(dy)
    is_float = (isinstance(x, np.ndarray) and x.dtype.kind == "f" for x in inputs)
    return result, [dy, *(np.array(shares[n], float) for n, yes in enumerate(is_float) if yes)]


def same(a, b):
    return a.shape == b.shape and np.allclose(a, b, rtol=1e-9, atol=1e-12)


def fate(mutant, original, cases):
    fates = {"the same gradient"}
    for inputs, settings in cases:
        try:
            result, gradients = behaviour(mutant, inputs, settings)
        except Exception:
            return "cannot run"
        true_result, true_gradients = behaviour(original, inputs, settings)
        if not same(result, true_result):
            return "another function"
        if all(map(same, gradients, true_gradients)):
            continue
        try:
            mutant.__name__ = original.__name__
            gradcheck(partial(op(mutant), **settings), *inputs)
        except GradientError:
            return "caught"
        is_tie = original is extras.maximum.on_arrays and (inputs[0] == inputs[1]).any()
        fates.add("another share of a tie" if is_tie else "missed")
    return next(f for f in ("missed", "another share of a tie", "the same gradient") if f in fates)


def corner_cases():
    """Inputs that reach the branches which the usual cases leave out: ties, zeros, no noise."""
    rng, ties = np.random.default_rng(1), np.array([[1.0, 1.0, 0.0], [2.0, -1.0, 2.0]])
    a, b, c = rng.standard_normal((3, 2, 3))
    three = partial(extras.einsum, inputs=("ij", "kj", "kl"), output="il")
    for function, *inputs in [
        (basic.add, a, b),
        (basic.power, a[0], np.array([[0], [2]])),
        (basic.power, np.zeros(3), np.arange(3)),
        (basic.matmul, a[None], np.stack([b.T, c.T])),
        (extras.raise_to, abs(a) + 0.5, b),
        (extras.where, a, b, c > 0),
        (extras.maximum, ties, np.ones((2, 3))),
        (extras.max_over, ties, 1),
        (extras.expand, a, a.shape),
        (three, a, b, c),
        (ops.embedding, a, np.array([1, -1, 0])),
        (ops.dropout, a, None),
        (ops.cross_entropy, a, np.array([2, -100])),
    ]:
        yield Case("op", "", function, tuple(inputs))


def census():
    """How many mutants met each fate, by kind, and the code of any that were missed."""
    cases, fates, missed = {}, Counter(), []
    for case in (*op_cases(np.random.default_rng(0)), *corner_cases()):
        function = getattr(case.function, "func", case.function)
        assert isinstance(function, Op) and not any(isinstance(x, Tensor) for x in case.inputs)
        settings = getattr(case.function, "keywords", {})
        cases.setdefault(function.on_arrays, []).append((case.inputs, settings))
    with warnings.catch_warnings(action="ignore"):
        for original, own_cases in cases.items():
            for inputs, settings in own_cases:  # no false alarm
                assert not gradcheck(partial(op(original), **settings), *inputs).unsure
            for kind, code, mutant in mutants_of(original):
                fates[found := fate(mutant, original, own_cases), kind] += 1
                missed += [f"{original.__name__}: {code}"] * (found == "missed")
    return fates, missed, len(cases)


if __name__ == "__main__":
    fates, missed, _ = census()
    print(*(f"{count:5} {fate}: {kind}" for (fate, kind), count in sorted(fates.items())), sep="\n")
    print(*missed, sep="\n")
