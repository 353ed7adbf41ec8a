"""PyTorch's names for our arguments, and what to write in place of those of its that we lack."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

SYNONYMS = [
    ("in_features", "inputs"),
    ("out_features", "outputs"),
    ("num_embeddings", "vocab_size"),
    ("embedding_dim", "d_model"),
    ("normalized_shape", "width"),
    ("p", "rate"),
    ("params", "parameters"),
    ("lr", "learning_rate"),
    ("eps", "epsilon"),
    ("dim", "axis"),
    ("keepdim", "keepdims"),
]
KEYWORDS = {
    "padding_idx": "Leave it out, and keep padding from attention and from the loss with masks",
    "elementwise_affine": "For a norm with no weights, call nn.functional.layer_norm",
    "bias": "For a norm with no bias, call nn.functional.layer_norm",
    "map_location": "To read what minitfm.save wrote, write minitfm.load_weights(path)",
    "retain_graph": "Run the forward pass again",
    "create_graph": "There are no second derivatives",
    "momentum": "PyTorch's SGD is minitfm.optim.SGD",
    "generator": "Call minitfm.manual_seed",
    "device": "Leave it out, and call .to(device)",
    "dtype": "Leave it out, and call .to(dtype)",
}
NAMES = {  # by how they begin
    ("MultiheadAttention",): "Use nn.SelfAttention or nn.CrossAttention",
    ("Transformer",): "Use minitfm.Transformer, or build layers from nn.SelfAttention",
    ("Conv", "conv"): "For images, cut patches and use a Linear, as minitfm.VisionTransformer does",
    ("BatchNorm", "batch_norm"): "Use nn.LayerNorm",
    ("utils", "DataLoader"): "In place of a DataLoader, write data[randperm(len(data))[:32]]",
    ("Cosine", "Step", "Linear", "Exponential", "OneCycle"): "Give LambdaLR the schedule's formula",
    ("register_forward", "register_hook"): "To see or replace an output, use minitfm.watch",
    ("Generator",): "Call minitfm.manual_seed",
    ("normal_", "uniform_"): "Use nn.init",
    ("kaiming",): "Write nn.init.normal_(weight, std=(2 / inputs) ** 0.5)",
    ("RMSprop", "Adagrad"): "Write it as a subclass of optim.Optimizer",
    ("inference_mode", "set_grad_enabled"): "Write no_grad()",
    ("LongTensor", "FloatTensor", "new_"): "Write minitfm.tensor or minitfm.zeros, with a dtype",
    ("nelement",): "Write numel()",
    ("lerp",): "Write a + weight * (b - a)",
    ("in_features", "out_features"): "Its weight.shape is (in_features, out_features)",
    (
        "register_parameter",
        "ParameterList",
    ): "Store a Parameter, or a list of them, as an attribute",
    ("nll_loss",): "Give the logits to cross_entropy",
    ("scatter", "index_"): "Index it, as in x[rows, columns] = values",
}
OTHERWISE = "docs/api.md lists what there is"


def missing(holder: str, name: str) -> NoReturn:
    """For a `__getattr__`."""
    advice = next((text for starts, text in NAMES.items() if name.startswith(starts)), OTHERWISE)
    raise AttributeError(f"{holder} has no attribute {name!r}. {advice}.")


def with_aliases(function: F) -> F:
    """The function then takes each of its keywords under either name."""
    own = inspect.signature(function).parameters
    renamed = {a: b for pair in SYNONYMS for a, b in (pair, pair[::-1]) if b in own}

    @functools.wraps(function)
    def renaming(*arguments: Any, **settings: Any) -> Any:
        for name in [name for name in settings if name not in own]:
            if name not in renamed:
                who = function.__qualname__.removesuffix(".__init__")
                raise TypeError(f"{who} has no argument {name!r}. {KEYWORDS.get(name, OTHERWISE)}.")
            if renamed[name] in settings:
                raise TypeError(f"{name} and {renamed[name]} are names for one thing: give one")
            settings[renamed[name]] = settings.pop(name)
        return function(*arguments, **settings)

    return renaming  # type: ignore[return-value]


def alias(name: str) -> Any:
    """An attribute that is another name for that one."""
    return property(lambda self: getattr(self, name), lambda self, x: setattr(self, name, x))
