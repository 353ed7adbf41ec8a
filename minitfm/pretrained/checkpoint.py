"""From a checkpoint's name to one of our models, with its weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from minitfm.errors import InputError
from minitfm.models import LanguageModelConfig
from minitfm.models.contract import translates
from minitfm.nn.skip_init import SkipInit
from minitfm.pretrained.bert import BERT, BERT_CLASSIFIER
from minitfm.pretrained.files import Files
from minitfm.pretrained.gpt2 import GPT2
from minitfm.pretrained.layout import Layout
from minitfm.pretrained.llama import LLAMA
from minitfm.pretrained.marian import MARIAN
from minitfm.pretrained.mixtral import MIXTRAL
from minitfm.pretrained.options import Options
from minitfm.pretrained.t5 import T5
from minitfm.pretrained.tensors import list_tensors
from minitfm.pretrained.vit import VIT

LAYOUTS = {"gpt2": GPT2, "bert": BERT, "t5": T5, "llama": LLAMA}  # by model_type
LAYOUTS |= {"mixtral": MIXTRAL, "marian": MARIAN, "vit": VIT}
CLASSIFIER = "BertForSequenceClassification"  # the one model_type with two layouts
# How transformers' classes end when they are the plain model, with no head for another task.
PLAIN_CLASSES = (
    "Model",
    "ForCausalLM",
    "ForMaskedLM",
    "ForPreTraining",
    "ForConditionalGeneration",
    "ViTForImageClassification",
    CLASSIFIER,
)
BEYOND_US = {
    "quantization_config": "quantised weights",
    "pruned_heads": "pruned heads",
    "auto_map": "models that bring their own code",
    "per_layer_config": "layers that differ from one another",
    "transformers_weights": "weights under another name",
    "attention_chunk_size": "attention in chunks",
}


def load_model(name: str | Path | Files) -> Any:
    """The model in a Hugging Face folder or on the hub. No tokenizer."""
    files = name if isinstance(name, Files) else Files(name)
    options = Options(files.config)
    layout = layout_of(files, options)
    tensors = {layout.plain(stored.name): stored for stored in list_tensors(files)}
    with blaming(files):
        model = layout.model(layout.config(options, tensors), SkipInit())
        layout.fill(model, tensors)
    return model


def layout_of(files: Files, options: Options | None = None) -> Layout:
    """What config.json alone can rule out is refused here, before a download."""
    options, kind = options or Options(files.config), files.config.get("model_type")
    if not isinstance(kind, str) or kind not in LAYOUTS:
        raise InputError(
            f"{files.name} has the architecture {kind!r}, which minitfm does not implement. "
            f"Use a checkpoint whose model_type is one of {', '.join(LAYOUTS)}."
        )
    layout = BERT_CLASSIFIER if options.get("architectures") == [CLASSIFIER] else LAYOUTS[kind]
    with blaming(files):
        for their_class in options.get("architectures", []):
            if not str(their_class).endswith(PLAIN_CLASSES):
                raise InputError(
                    f"it is a {their_class}, whose head minitfm does not implement. "
                    "Use the model that it was fine-tuned from."
                )
        if files.find("adapter_config.json"):
            raise InputError(
                "it has a peft adapter beside its weights. Load it in peft, call "
                "merge_and_unload(), and save that in a new folder."
            )
        for key, what in BEYOND_US.items():
            if options.get(key):
                raise InputError(
                    f"its config.json has {key}, and minitfm does not implement {what}. "
                    f"Use a checkpoint without it."
                )
        if options.get("architectures") == ["ViTModel"]:
            raise InputError("it is a ViTModel, which has no labels. Use one fine-tuned from it.")
        try:
            config = layout.config(options, ())
            # transformers lets these change the masks of any architecture.
            is_causal = None if translates(config) else isinstance(config, LanguageModelConfig)
            options.require(is_causal=is_causal)
            if options.get("is_decoder") and not is_causal:
                options.require(is_decoder=False)
            if options.get("sliding_window", config.context) < config.context:
                options.require(sliding_window=None)
        except (TypeError, AttributeError) as error:
            raise InputError("a value in its config.json has the wrong type. Fix it.") from error
    return layout


@contextmanager
def blaming(files: Files) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"cannot load {files.name}: {error}") from error
    except MemoryError as error:
        raise InputError(f"{files.name} does not fit in memory. Use a smaller model.") from error
