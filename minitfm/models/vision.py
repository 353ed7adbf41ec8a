"""The Vision Transformer (Dosovitskiy et al. 2021): the same encoder, with patches for tokens.

An image is cut into squares, and one linear layer turns the pixels of each into a vector. From
there on, nothing knows that this was an image. One extra token is put first, to gather what the
others see, and its last vector chooses the label.
"""

import numpy as np
from numpy.random import Generator

from minitfm import nn, ops
from minitfm.backend import Array, to_device
from minitfm.errors import InputError
from minitfm.models.config import VisionConfig
from minitfm.models.layers import EncoderLayer
from minitfm.models.parts import added_positions, final_norm, relative_positions
from minitfm.tensors.tensor import Tensor


def patches(images: Tensor, side: int) -> Tensor:
    """[batch, channels, height, width] → [batch, patches, channels · side²], in reading order."""
    batch, channels, height, width = images.shape
    squares = images.reshape(batch, channels, height // side, side, width // side, side)
    return squares.permute(0, 2, 4, 1, 3, 5).reshape(batch, -1, channels * side * side)


class VisionTransformer(nn.Module):
    """Reads images, [batch, channels, height, width], and scores every label."""

    def __init__(self, config: VisionConfig, seed: int | Generator = 0) -> None:
        rng = np.random.default_rng(seed)
        self.config, d_model = config, config.d_model
        relative = relative_positions(config, rng, causal=False)
        self.embedding = nn.Linear(config.channels * config.patch**2, d_model, rng, config.bias)
        self.class_token = nn.Embedding(1, d_model, rng, scaled=False)
        self.positions = added_positions(config, rng)
        self.dropout = nn.Dropout(config.dropout)
        self.layers = [EncoderLayer(config, rng, relative) for _ in range(config.layers)]
        self.norm = final_norm(config)
        self.head = nn.Linear(d_model, config.vocab_size, rng, config.bias)
        self.eval()

    def encode(self, images: Array) -> Tensor:
        """→ [batch, 1 + patches, d_model]. There is no mask: every patch sees every other."""
        x = self.embedding(patches(self.checked(images), self.config.patch))
        x = ops.concatenate(self.class_token(np.zeros((len(x), 1), int)), x, axis=1)
        x = self.dropout(self.positions(x) if self.positions else x)
        for layer in self.layers:
            x = layer(x)
        return self.norm(x) if self.norm else x

    def forward(self, images: Array) -> Tensor:
        """→ logits, [batch, labels]."""
        return self.head(self.encode(images)[:, 0])

    def loss(self, images: Array, labels: Array, smoothing: float = 0.0) -> Tensor:
        return ops.cross_entropy(self(images), labels, None, smoothing)

    def checked(self, images: Array) -> Tensor:
        """The images, on the device and in the precision of the weights."""
        weight, side = self.embedding.weight, self.config.image_size
        if not isinstance(images, Tensor):
            images = Tensor(to_device(Tensor(images).data, weight.device).astype(weight.dtype))
        if images.shape[1:] != (shape := (self.config.channels, side, side)):
            raise InputError(
                f"this model reads images as [batch, channels, height, width] = "
                f"{['batch', *shape]}, not {list(images.shape)}. Reshape or transpose them."
            )
        return images
