"""The libraries whose arrays come in, and the making of results that are of the same kind and on the same device."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import Lent

Array = NDArray[Any]


class Library:
    """NumPy, which also stands in for a library that offers only DLPack. `like` is the array that came in."""

    def __init__(self, like: Any = None) -> None:
        self.like = like

    def lend(self, array: Any) -> Lent:
        """Lends an array of this library, or else a contiguous copy of it."""
        return Lent(array)

    def astype(self, array: Any, dtype: str) -> Any:
        raise TypeError(f"the array holds {Lent(array).dtype}; convert it to {dtype}")

    def to_host(self, array: Any) -> Array:
        return np.from_dlpack(array)

    def empty(self, shape: tuple[int, ...], dtype: Any, device: str) -> tuple[Any, Lent]:
        """An array for a call on `device` to fill, and its loan. `result` takes it afterwards."""
        array = np.empty(shape, dtype)
        return array, Lent(array.reshape(-1).view(np.uint8))

    def result(self, array: Any) -> Any:
        """The array as this library's. One of Python objects stays NumPy's."""
        return self.from_host(array) if isinstance(array, np.ndarray) and array.dtype != object else array

    def from_host(self, array: Array) -> Any:
        return array


class Torch(Library):
    is_elsewhere = False  # Whether the call runs on another device than the GPU of `like`.

    def lend(self, array: Any) -> Lent:
        if array.requires_grad or array.is_neg() or not array.is_contiguous():
            array = array.detach().resolve_neg().contiguous()
        return Lent(array)

    def astype(self, array: Any, dtype: str) -> Any:
        return array.to(getattr(sys.modules["torch"], dtype))

    def to_host(self, array: Any) -> Any:
        array = array.detach().cpu()
        # NumPy has no bfloat16.
        return (array.float() if str(array.dtype) == "torch.bfloat16" else array).resolve_neg().numpy()

    def empty(self, shape: tuple[int, ...], dtype: Any, device: str) -> tuple[Any, Lent]:
        torch = sys.modules["torch"]
        self.is_elsewhere = self.like.is_cuda and device != f"cuda:{self.like.get_device()}"
        array = self.like.new_empty(shape, dtype=getattr(torch, dtype), device="cpu" if self.is_elsewhere else None)
        return array, Lent(array)

    def result(self, array: Any) -> Any:
        if isinstance(array, np.ndarray):
            return super().result(array)
        return array.to(self.like.device) if self.is_elsewhere else array

    def from_host(self, array: Array) -> Any:
        return sys.modules["torch"].from_numpy(array).to(self.like.device)


class CuPy(Library):
    def lend(self, array: Any) -> Lent:
        with array.device:
            return Lent(array if array.flags.c_contiguous else array.copy())

    def astype(self, array: Any, dtype: str) -> Any:
        with array.device:
            return array.astype(dtype, copy=False)

    def to_host(self, array: Any) -> Any:
        return array.get()

    def empty(self, shape: tuple[int, ...], dtype: Any, device: str) -> tuple[Any, Lent]:
        if device != f"cuda:{self.like.device.id}":
            return super().empty(shape, dtype, device)
        with self.like.device:
            array = sys.modules["cupy"].empty(shape, dtype)
            return array, Lent(array)

    def from_host(self, array: Array) -> Any:
        with self.like.device:
            return sys.modules["cupy"].asarray(array)


class ArrayApi(Library):
    """JAX, or another library of the array API standard. Its arrays may be immutable, so results come from the host."""

    def astype(self, array: Any, dtype: str) -> Any:
        namespace = self.like.__array_namespace__()
        return namespace.astype(array, getattr(namespace, dtype))

    def to_host(self, array: Any) -> Array:
        return np.asarray(array)

    def from_host(self, array: Array) -> Any:
        result = self.like.__array_namespace__().asarray(array, device=self.like.device)
        if array.dtype.kind in "iu" and result.dtype != array.dtype and (array.astype(result.dtype) != array).any():
            raise OverflowError(f"the result does not fit {result.dtype}; with JAX, set jax_enable_x64")
        return result


NUMPY = Library()


def library_of(data: Any) -> Library:
    """`NUMPY` for anything but another library's array. Arrow's offer DLPack too, but only without nulls or lists."""
    if isinstance(data, getattr(sys.modules.get("torch"), "Tensor", ())):
        return Torch(data)
    if isinstance(data, np.ndarray) or not hasattr(data, "__dlpack_device__") or hasattr(data, "null_count"):
        return NUMPY
    if isinstance(data, getattr(sys.modules.get("cupy"), "ndarray", ())):
        return CuPy(data)
    return ArrayApi(data) if hasattr(data, "__array_namespace__") else Library(data)
