"""The families of model, each with its task. A new one needs a model, a pipeline and a `Task`."""

from minitfm.models import ModelConfig
from minitfm.runs.tasks.classification import ImageClassification, TextClassification
from minitfm.runs.tasks.language_modelling import LanguageModelling, MaskedLanguageModelling
from minitfm.runs.tasks.task import Task
from minitfm.runs.tasks.translation import MarianTranslation, T5Translation, Translation

TASKS: list[type[Task]] = [
    Translation,
    MarianTranslation,
    T5Translation,
    LanguageModelling,
    MaskedLanguageModelling,
    TextClassification,
    ImageClassification,
]


def task_of(config: ModelConfig) -> type[Task]:
    return next(task for task in TASKS if task.config is type(config))
