"""Matrix products by cuBLAS, which alone uses the tensor cores.

It is called through ctypes because CuPy's own `@` cannot be recorded in a graph, cannot add to its
result, and cannot multiply 16-bit numbers into float32.
"""

import ctypes
import functools
import threading
from ctypes import byref, c_float, c_int, c_longlong, c_size_t, c_void_p

import cupy

from minitfm.backend import Array

DATA_TYPES = {"float32": 0, "float16": 2, "bfloat16": 14}  # cudaDataType
COMPUTE_FP32, COMPUTE_TF32 = 68, 77  # cublasComputeType_t
DEFAULT_ALGORITHM = -1
FLOAT32_SUMS = 16  # a math mode. Without it, the parts of a split sum may be added in 16 bits
OUT_OF_MEMORY = 3  # CUBLAS_STATUS_ALLOC_FAILED
WORKSPACE_BYTES = 32 << 20  # without its own, cuBLAS would allocate inside a graph


def multiply(a: Array, b: Array, out: Array, compute: int, add: bool = False) -> None:
    """out = a @ b, or with `add` out += a @ b, for matrices or equal stacks of them.

    cuBLAS stores matrices by columns, so it sees each of ours as its transpose. Since
    (AB)ᵀ = BᵀAᵀ, handing it the two in the other order gives what we want, with no copy.
    """
    *stack, rows, columns = out.shape
    inner = a.shape[-1]
    if a.shape != (*stack, rows, inner) or b.shape != (*stack, inner, columns) or len(stack) > 1:
        raise ValueError(f"cannot multiply {a.shape} by {b.shape} into {out.shape}")
    (flip_a, *left), (flip_b, *right), (flip_out, *result) = map(_described, (a, b, out))
    if flip_out:
        raise ValueError("the result of a product must be stored by rows")
    alpha, beta = byref(c_float(1)), byref(c_float(add))
    handle = Handle(threading.get_ident(), cupy.cuda.runtime.getDevice()).on_current_stream()
    arguments = handle, flip_b, flip_a, columns, rows, inner, alpha, *right, *left, beta, *result
    name = "cublasGemmStridedBatchedEx" if stack else "cublasGemmEx"
    _call(name, *arguments, *stack, compute, DEFAULT_ALGORITHM)


def _described(x: Array) -> list[int]:
    """Whether x is a transposed view; its address and type; its steps between lines and stacks."""
    rows, columns = x.shape[-2:]
    *stack_step, row_step, column_step = (stride // x.itemsize for stride in x.strides)
    if (columns == 1 or column_step == 1) and (rows == 1 or row_step >= columns):
        transposed, leading = 0, row_step if rows > 1 else columns
    elif (rows == 1 or row_step == 1) and column_step >= rows:
        transposed, leading = 1, column_step
    else:
        raise ValueError(f"a matrix with strides {x.strides} is stored by neither rows nor columns")
    return [transposed, x.data.ptr, DATA_TYPES[x.dtype.type.__name__], leading, *stack_step]


@functools.cache  # one for each thread and device
class Handle:
    """cuBLAS's state. Threads that shared one would overwrite each other's workspace."""

    def __init__(self, _thread: int, _device: int) -> None:
        self.pointer, self.stream = c_void_p(), -1
        _call("cublasCreate_v2", byref(self.pointer))
        _call("cublasSetMathMode", self.pointer, FLOAT32_SUMS)
        self.workspace = cupy.cuda.Memory(WORKSPACE_BYTES)

    def on_current_stream(self) -> c_void_p:
        stream = cupy.cuda.get_current_stream().ptr
        if stream != self.stream:
            _call("cublasSetStream_v2", self.pointer, stream)  # which forgets the workspace
            _call("cublasSetWorkspace_v2", self.pointer, self.workspace.ptr, WORKSPACE_BYTES)
            self.stream = stream
        return self.pointer


def _call(name: str, *arguments: object) -> None:
    if status := getattr(_library(), name)(*arguments):
        raise (MemoryError if status == OUT_OF_MEMORY else cupy.cuda.cublas.CUBLASError)(status)


@functools.cache
def _library() -> ctypes.CDLL:
    from cuda.pathfinder import load_nvidia_dynamic_lib  # comes with CuPy

    library = ctypes.CDLL(load_nvidia_dynamic_lib("cublas").abs_path)
    start = [c_void_p, *[c_int] * 5, c_void_p]  # handle, two flips, m, n, k, alpha
    one = [c_void_p, c_int, c_int]  # address, type, leading dimension
    stack = [*one, c_longlong]
    for name, types in {
        "cublasCreate_v2": [c_void_p],
        "cublasSetMathMode": [c_void_p, c_int],
        "cublasSetStream_v2": [c_void_p, c_void_p],
        "cublasSetWorkspace_v2": [c_void_p, c_void_p, c_size_t],
        "cublasGemmEx": [*start, *one, *one, c_void_p, *one, c_int, c_int],
        "cublasGemmStridedBatchedEx": [*start, *stack, *stack, c_void_p, *stack, *[c_int] * 3],
    }.items():
        getattr(library, name).argtypes = types
    return library
