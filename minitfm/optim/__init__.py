"""How a gradient becomes a change in the weights: the optimizers, and the learning rate."""

from minitfm.nn.utils import clip_grad_norm
from minitfm.optim import lr_scheduler
from minitfm.optim.base import Optimizer
from minitfm.optim.defaults import AdamW
from minitfm.optim.optimizers import SGD, Adam

__all__ = ["SGD", "Adam", "AdamW", "Optimizer", "clip_grad_norm", "lr_scheduler"]
