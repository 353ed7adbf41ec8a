"""The encoder-decoder of "Attention Is All You Need" (Vaswani et al. 2017), Figure 1."""

import numpy as np
from numpy.random import Generator

from minitfm import nn, ops
from minitfm.backend import Array
from minitfm.models.config import T5Config, TransformerConfig
from minitfm.models.layers import DecoderLayer, EncoderLayer, Memory
from minitfm.models.parts import added_positions, final_norm, relative_positions
from minitfm.nn.penalties import counting_only
from minitfm.ops.noise import next_dropout, word_dropout
from minitfm.tensors.tensor import Tensor


class Transformer(nn.Module):
    """Reads token ids, [batch, time], and scores every possible next token of the translation."""

    def __init__(self, config: TransformerConfig | T5Config, seed: int | Generator = 0) -> None:
        rng = np.random.default_rng(seed)
        self.config = config
        around = relative_positions(config, rng, causal=False)  # T5's way to mark word order;
        behind = relative_positions(config, rng, causal=True)  # in the paper's model both are None

        self.embedding, self.target_embedding, self.output_embedding = self.tables(rng)
        self.positions = added_positions(config, rng, self.embedding.scale)
        self.dropout, self.word_dropout = nn.Dropout(config.dropout), config.word_dropout
        depth = config.decoder_layers or config.layers
        self.encoder = [EncoderLayer(config, rng, around) for _ in range(config.layers)]
        self.decoder = [DecoderLayer(config, rng, behind) for _ in range(depth)]
        self.encoder_norm, self.decoder_norm = final_norm(config), final_norm(config)
        self.eval()

    def tables(self, rng: Generator) -> list[nn.Embedding]:
        """To read the source, to read the target, and to write. Tied, one does it all (§3.4)."""
        shape = self.config.vocab_size, self.config.d_model
        if self.config.tie_embeddings:
            return [nn.Embedding(*shape, rng)] * 3
        return [nn.Embedding(*shape, rng) for _ in range(3)]

    def embed(self, embedding: nn.Embedding, ids: Array, start: int = 0) -> Tensor:
        x = embedding(word_dropout(ids, next_dropout(self.word_dropout, self.training)))
        return self.dropout(self.positions(x, start) if self.positions else x)

    def encode(self, source: Array) -> Memory:
        source = self.embedding.checked(source)
        x, mask = self.embed(self.embedding, source), nn.padding_mask(source, self.config.pad)
        with counting_only(mask):  # for experts, whose balancing loss must not count padding
            for layer in self.encoder:
                x = layer(x, mask)
        return Memory(self.encoder_norm(x) if self.encoder_norm else x, mask)

    def decode(self, target: Array, memory: Memory, cache: nn.KVCache | None = None) -> Tensor:
        """[batch, time] → [batch, time, d_model]. With a cache, pass only the tokens it lacks."""
        target = self.target_embedding.checked(target)
        start = cache.length if cache else 0
        x, mask = self.embed(self.target_embedding, target, start), nn.causal_mask(target, start)
        for layer in self.decoder:
            x = layer(x, mask, memory, cache)
        if cache:
            cache.length += target.shape[1]
        return self.decoder_norm(x) if self.decoder_norm else x

    def logits(self, x: Tensor) -> Tensor:
        """A token's score is the dot product of x with its row: → [..., vocab_size]."""
        return ops.linear(x, self.output_embedding.table.transpose())

    def forward(self, source: Array, target: Array) -> Tensor:
        """Logits for the token that follows each token of `target`."""
        return self.logits(self.decode(target, self.encode(source)))

    def loss(self, source: Array, target: Array, smoothing: float = 0.0) -> Tensor:
        """The mean loss for each real target token. Target rows are START, tokens, END, padding.

        The decoder reads the true translation shifted right by one place, so a single pass makes a
        prediction at every position. This is teacher forcing.
        """
        target = self.target_embedding.checked(target)
        given, wanted = target[:, :-1], target[:, 1:]
        with counting_only(real := wanted != self.config.pad):
            x = self.decode(given, self.encode(source))
        return ops.projected_cross_entropy(x, self.output_embedding.table, wanted, real, smoothing)
