"""The tensor, with PyTorch's meanings. Its methods are a few lines each over the ops.

tensor.py        the class and its operators        promotion.py   the dtype of a result
shapes.py, elementwise.py, reductions.py, selecting.py, conversions.py       its methods
in_place.py      views, and writing into a tensor   indexing.py    what `x[key]` picks
creation.py      zeros, randn and the like          functions.py   cat, where, einsum
with_numpy.py    what NumPy may do with a tensor
"""
