"""An encoder that labels a whole text, as BERT does once it is fine-tuned (Devlin et al. 2019).

The encoder gives a vector for each token. Pooling makes one vector of them, and a linear head
scores each label from that.
"""

import numpy as np
from numpy.random import Generator

from minitfm import nn, ops
from minitfm.backend import Array
from minitfm.models.config import ClassifierConfig
from minitfm.models.encoder import Encoder
from minitfm.tensors.tensor import Tensor


class SequenceClassifier(Encoder):
    """Reads token ids, [batch, time], and scores every label. `real` is False at padding."""

    def __init__(self, config: ClassifierConfig, seed: int | Generator = 0) -> None:
        super().__init__(config, rng := np.random.default_rng(seed))
        self.pooler = nn.Linear(config.d_model, config.d_model, rng) if config.pooler else None
        self.classifier = nn.Linear(config.d_model, config.classes, rng)
        self.eval()

    def pooled(self, x: Tensor, real: Array) -> Tensor:
        """[batch, time, d_model] → [batch, d_model]."""
        if self.pooler:  # BERT's way: the first token, [CLS], has gathered what the others saw
            return self.pooler(x[:, 0]).tanh()
        weights = Tensor(np.ones(x.shape[:2]) if real is None else real).to(x)[..., None]
        return (weights * x).sum(1) / weights.sum(1)  # the mean of the real tokens

    def forward(self, ids: Array, real: Array = None, segments: Array = None) -> Tensor:
        """→ logits, [batch, labels]."""
        return self.classifier(self.dropout(self.pooled(self.encode(ids, real, segments), real)))

    def loss(self, ids: Array, real: Array, labels: Array, smoothing: float = 0.0) -> Tensor:  # type: ignore[override]
        return ops.cross_entropy(self(ids, real), labels, None, smoothing)
