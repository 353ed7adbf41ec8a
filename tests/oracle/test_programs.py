"""Short random programs, run line by line on PyTorch and on minitfm.

A line that runs in PyTorch must leave every variable with PyTorch's values, or raise an error that
says what to write. Each seed gives the same program every time.
"""

# ruff: noqa: E501
import copy
import random
import re

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import minitfm

pytestmark = pytest.mark.filterwarnings("ignore")
ADVICE = r"[Ww]rite |as in |do this inside|run the forward pass again|give an input"

# A program is a start, and then lines drawn from a list. In those, X, Y and Z become variables, and
# {a,b} becomes one of a and b. Neither library promises how the result of two tensors lies in
# memory, which decides whether a later reshape copies. So such results are made contiguous.
TENSORS = """
w = nn.Parameter(T.tensor([[1.0, -2.0], [0.5, 3.0]]))
a, b, c = T.arange(4.0).view(2, 2), T.ones(2, 2) * 2, w * 1
"""
ON_TENSORS = """
X = Y{[0],[-1],[:1],[None],[...],[::2],[[1; 0]],[Y > 0],[...; 0],[...; [0; 0]],[0; ...; [1; 0]]}
X = Y.{T,mT,t(),view(-1),view(2; 2),reshape(-1),reshape(2; 2),flatten(),contiguous(),squeeze()}
X = Y.{detach(),clone(),float(),double(),long(),to("cpu"),unsqueeze(0),expand(2; 2),repeat(1; 1)}
X = Y.{chunk(2),split(1),unbind(-1),sort(0),max(0)}[{0,1}]
X = ({Y + Z,Y * Z,Y @ Z,Y > Z,T.cat([Y; Z]),T.where(Y > 0; Y; Z)}).contiguous()
X = {Y - 1,Y / 2,2 * Y,-Y,Y**2}
X = Y.{tanh(),relu(),softmax(-1),sum(0),cumsum(0),tril(),abs(),sign(),clamp(max=1),mean(-1)}
X = {Y,w,w.grad,list(Y)[0],F.dropout(Y; training=False),nn.Parameter(Y)}
X {+,-,*,/}= {2,0.5}
X {+,-,*}= Y
X{[0],[-1],[...],[:1],[[1]],[X > 1],[...; 0],[0; [1]]} = {0,2.5,Y.sum(),Y[0]}
X{[0],[...; 1],[[0]],[X > 0]} {+,*}= {3,Y.sum()}
X.{zero_(),fill_(2),copy_(Y),add_(Y; alpha=2),mul_(Y),sub_(1),div_(2),clamp_(min=0),relu_()}
X.{masked_fill_(X > 0; 7),tril_(),addcmul_(Y; Z; value=2),sign_(),requires_grad_()}
{F.relu(X; inplace=True),nn.ReLU(True)(X),F.leaky_relu(X; 0.5; True),nn.init.constant_(X; 3)}
with T.no_grad(): {w,X} {-,*}= {2,Y,w.grad}
with T.no_grad(): {X = w[0],X = w.T,X = Y * 2,X[0] = 1,w[1] += X[0],X.zero_(),w.copy_(X)}
for row in X: row *= 2
(X * Y).sum().backward()
{w.grad.zero_(),w.grad = None,w.grad.mul_(2),w.grad.sort(),nn.utils.clip_grad_norm_(w; 1.0)}
"""
MODULES = """
m = nn.Module()
m.table, m.drop, m.head = nn.Embedding(3, 3), nn.Dropout(0.5), nn.Linear(3, 3)
m.body, m.scale = nn.Sequential(nn.LayerNorm(3), nn.Dropout(0.5), nn.RMSNorm(3)), nn.Parameter(T.ones(3))
m.register_buffer("count", T.zeros(3)), m.register_buffer("cache", T.ones(3), persistent=False)
nn.init.constant_(m.head.bias, 0.5), nn.init.constant_(m.head.weight, 0.25)
with T.no_grad(): m.table.weight.copy_(T.arange(9.0).view(3, 3).sin() / 50)
a = b = c = T.ones(3, 3)
"""
ON_MODULES = """
{m,m.body,m.drop,m.body[1]}.{train(),eval(),train(False)}
{m,m.body}.training = {True,False}
X = T.tensor([each.training for each in m.modules()])
X = ({m.drop,m.body[1],F.dropout}(T.ones(99)) == 0).any()
X = (F.dropout(T.ones(99), training={m,m.body}.training) == 0).any()
{m.head.weight = m.table.weight,m.scale = nn.Parameter(m.scale * 2),m.scale = m.scale.to("cpu")}
X = {m.head,m.body[0],m.body[2]}(m.table(T.tensor([2, 0, 2]))) * m.scale
X = F.linear(m.table.weight[:2], {m.head,m.table}.weight)
{m.count += 1,m.count = m.count + 2,m.cache *= 3,m.count[0] = 5,m.count.copy_(X[0])}
X = {m.count,m.cache,m.scale,next(m.parameters()),m.state_dict()["count"],m.head.bias.grad}
X = T.tensor([len(list(m.parameters())), len(list(m.buffers())), "cache" in m.state_dict()])
for value in m.body.state_dict().values(): value *= 0.5
kept = {m.body.state_dict(),copy.deepcopy(m.body.state_dict())}
m.body.load_state_dict(kept)
m.load_state_dict(dict(count=X[0]), strict=False)
{m,m.body}.{zero_grad(),zero_grad(False),requires_grad_(False),requires_grad_(),to("cpu"),float()}
order = []; m.apply(lambda each: order.append(len(list(each.children())))); X = T.tensor(order)
(X.sum() * m.scale.sum() + m.head.bias.sum()).backward()
"""
OPTIMIZERS = """
class Lion(T.optim.Optimizer):
    def __init__(self, params, lr=0.1):
        super().__init__(params, dict(lr=lr, beta=0.9))
    @T.no_grad()
    def step(self):
        for group in self.param_groups:
            for p in (p for p in group["params"] if p.grad is not None):
                mean = self.state[p].setdefault("mean", T.zeros_like(p))
                p.add_(mean.mul(0.8).add(p.grad, alpha=0.2).sign_(), alpha=-group["lr"])
                mean.mul_(group["beta"]).add_(p.grad, alpha=1 - group["beta"])
w, v, u = (nn.Parameter(T.tensor(x)) for x in ([[1.0, -2.0], [0.3, 3.0]], [0.7, -1.3], [2.0]))
a = b = c = w.detach()
o = T.optim.SGD([w, v], 0.1)
"""
ON_OPTIMIZERS = """
o = {T.optim.SGD,T.optim.Adam,T.optim.AdamW,Lion}({[w; v],iter([v; w]),[dict(params=w; lr=0.3); dict(params=[v])]})
o = T.optim.{SGD,Adam,AdamW}([dict(params=[w]), dict(params=[v], weight_decay=0)], 0.1, weight_decay=0.2)
o = T.optim.{SGD([w; v]; 0.1; 0.9),Adam([w; v]; 0.1; (0.5; 0.6); 0.1),AdamW(params=[w]; lr=0.2; eps=1)}
o.add_param_group(dict(params=u, lr=0.05))
({w,w * v,v * u,w * u}).sin().sum().backward(); o.step()
({w,w * v,v * u,w * u}).sin().sum().backward(); o.step()
o.{step(),zero_grad(),zero_grad(set_to_none=False)}
o.param_groups[{0,-1}]["{lr,weight_decay}"] = 0.25
s = T.optim.lr_scheduler.LambdaLR(o, {lambda n: 0.5**n,[lambda n: n + 1] * len(o.param_groups)})
s.step(); X = T.tensor([*s.get_last_lr(), s.last_epoch, o.param_groups[0]["lr"]])
kept = copy.deepcopy(o.state_dict())
o.load_state_dict(copy.deepcopy(kept))
X = o.state[{w,v}]["{exp_avg,exp_avg_sq,momentum_buffer,mean}"].clone()
X = nn.utils.clip_grad_norm_({[w; v],w,iter([u; v])}, {0.1,9}, {2,1,float("inf")})
X = {w.grad,v.grad,v.detach(),w[0]}
w.data -= 0.1 * w.grad
v.data = v.data - 0.1 * v.grad
{w,v}.requires_grad_({True,False})
"""


def lines_of(choices, rng, count):
    for template in rng.choices(choices.strip().splitlines(), k=count):
        line = re.sub(
            r"\{(.*?)\}", lambda m: rng.choice(m[1].split(",")).replace(";", ","), template
        )
        names = dict(zip("XYZ", rng.choices("abc", k=3), strict=True))
        yield re.sub(r"\b[XYZ]\b", lambda m, names=names: names[m[0]], line)


def assert_same(ours, theirs, program):
    # PyTorch flags some views and whole numbers as needing a gradient, though they get none.
    flags_count = not re.search(r"no_grad\(\): \w = w|[abc]\.requires_grad_", program)
    for name in [*"abcwvu", "w.grad", "v.grad", "u.grad"]:
        if name[0] not in theirs:
            continue
        x, y, where = eval(name, ours), eval(name, theirs), f"{name} after\n{program}"
        assert (x is None) == (y is None), where
        if y is not None:
            wanted = y.detach().numpy()
            assert (x.shape, x.dtype) == (wanted.shape, wanted.dtype), where
            if flags_count and y.is_floating_point():
                assert x.requires_grad == y.requires_grad, where
            assert_allclose(x.numpy(), wanted, 2e-4, 2e-5, err_msg=where)


def run(start, choices, seed, count):
    """How many lines ran in both libraries, and whether minitfm then refused one."""
    ours, theirs = (
        {"T": library, "nn": library.nn, "F": library.nn.functional, "copy": copy}
        for library in (minitfm, torch)
    )
    exec(start, ours), exec(start, theirs)
    program = []
    for line in lines_of(choices, random.Random(seed), count):
        try:
            exec(line, theirs)
        except Exception:  # it may have done half of the line, so PyTorch begins again without it
            theirs = {key: theirs[key] for key in ("T", "nn", "F", "copy")}
            exec("\n".join([start, *program]), theirs)
            continue
        program.append(line)
        try:
            exec(line, ours)
        except (TypeError, ValueError, IndexError, RuntimeError) as error:
            assert re.search(ADVICE, str(error)), "\n".join([*program, repr(error)])
            return len(program), True
        assert_same(ours, theirs, "\n".join(program))
    return len(program), False


# Refusing everything would be no proof. Most refusals are of writes to a view that has a history.
@pytest.mark.parametrize(
    ("start", "choices", "programs", "most_refused"),
    [
        (TENSORS, ON_TENSORS, 1000, 0.35),
        (MODULES, ON_MODULES, 200, 0.1),
        (OPTIMIZERS, ON_OPTIMIZERS, 200, 0),
    ],
    ids=["views and writes", "modes and buffers", "optimizers"],
)
def test_a_program_gives_pytorchs_answer_or_says_what_to_write(
    start, choices, programs, most_refused
):
    lengths, refusals = np.array([run(start, choices, seed, 14) for seed in range(programs)]).T
    assert lengths.mean() > 8 and refusals.mean() <= most_refused, (lengths.mean(), refusals.mean())
