"""Makes the arguments of an operator's call again, from what the profiler recorded of them."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass
from typing import Any

# The profiler names a tensor's type as C++ does.
DTYPES = {
    "float": "float32",
    "double": "float64",
    "c10::Half": "float16",
    "c10::BFloat16": "bfloat16",
    "bool": "bool",
    "signed char": "int8",
    "unsigned char": "uint8",
    "short": "int16",
    "short int": "int16",
    "int": "int32",
    "long": "int64",
    "long int": "int64",
    "long long": "int64",
    "c10::complex<float>": "complex64",
    "c10::complex<double>": "complex128",
}
# By the numbers of c10::ScalarType, c10::Layout and c10::MemoryFormat.
ENUMS = {
    "ScalarType": "uint8 int8 int16 int32 int64 float16 float32 float64 complex32 complex64 "
    "complex128 bool qint8 quint8 qint32 bfloat16",
    "Layout": "strided sparse_coo sparse_csr",
    "MemoryFormat": "contiguous_format preserve_format channels_last channels_last_3d",
}
INDICES = re.compile("index|indices|target|offsets")


@dataclass
class Input:
    dims: list[Any]
    type: str
    strides: list[Any] | None
    text: str

    @property
    def dtype(self) -> str | None:
        return DTYPES.get(self.type) or ("Float8" in self.type and self.type[5:].lower()) or None

    def suits(self, declared: str) -> bool:
        """Whether it can be an argument of this type. What is None or not recorded has no type."""
        bare = re.sub(r"^Optional\[(.*)\]$", r"\1", declared)
        if self.dtype:
            return bare == "Tensor"
        if self.type == "TensorList":
            return bare == "List[Tensor]"
        if self.type == "ScalarList":
            return bare.startswith("List") and "Tensor" not in bare
        if self.type == "Scalar":
            return not re.match("Tensor|List|str|Device", bare)
        return bool(re.match(r"Optional|str|Device|List\[(?!Tensor)", declared))


class Builder:
    def __init__(self, torch: Any, name: str, inputs: list[Input], device: str) -> None:
        self.torch, self.name, self.inputs, self.device = torch, name, inputs, device
        self.warnings: list[str] = []

    def assume(self, what: str) -> None:
        self.warnings.append(f"The trace does not record {what}.")

    def index_limit(self) -> int:
        """How many positions the indices may name, if that is known. Position 0 always exists."""
        shape = self.inputs[0].dims
        if self.name == "aten::embedding":
            return shape[0]
        if re.match("aten::(nll_loss|cross_entropy)(?!.*backward)", self.name):
            return shape[min(1, len(shape) - 1)]
        if re.match("aten::(index_select|index_add|gather|scatter)", self.name):
            return shape[int(self.inputs[1].text or 0)] if shape else 1
        return 1

    def tensor(self, argument: str, dims: list[int], strides: list[int] | None, kind: str) -> Any:
        torch = self.torch
        dtype = getattr(torch, kind)
        if dims and strides == []:
            raise ValueError(f"{self.name}'s {argument} was not dense: its layout is not known.")
        strides = strides or torch.empty(dims, device="meta").stride()
        size = 0 if 0 in dims else 1 + sum((n - 1) * step for n, step in zip(dims, strides))
        if dtype.is_floating_point or dtype.is_complex:
            data = torch.rand(size) + 0.5
        elif INDICES.search(argument):
            limit = self.index_limit()
            self.assume(
                f"the values of {argument}, which are {'random' if limit > 1 else '0'} here"
            )
            data = torch.randint(limit, (size,))
        else:
            if dims:
                self.assume(f"the values of {argument}, which are random here")
            data = torch.randint(0, 2, (size,)) if kind == "bool" else torch.randint(1, 9, (size,))
        # A Python number is passed on as a tensor that stays on the host.
        is_number = not dims and kind in ("float64", "int64")
        return data.to("cpu" if is_number else self.device, dtype).as_strided(dims, strides)

    def given(self, argument: Any, value: Any) -> object:
        """Lists and arrays from JavaScript become the tensors that the schema asks for."""
        declared = str(argument.real_type)
        if "Tensor" not in declared:
            return value
        items = value if "List" in declared else [value]
        made = [None if one is None else self.torch.as_tensor(one).to(self.device) for one in items]
        return made if "List" in declared else made[0]

    def value(self, argument: Any, recorded: Input) -> object:
        declared = str(argument.real_type)
        if recorded.dtype:
            return self.tensor(argument.name, recorded.dims, recorded.strides, recorded.dtype)
        if recorded.type == "TensorList" and recorded.dims:
            kind = next((one.dtype for one in self.inputs if one.dtype and one.dims), "float32")
            self.assume(f"the type of {argument.name}, which is {kind} here")
            strides = recorded.strides or [None] * len(recorded.dims)
            return [self.tensor(argument.name, *pair, kind) for pair in zip(recorded.dims, strides)]
        if recorded.text:
            text = re.sub(r"\binf\b", "1e999", recorded.text)
            value = float("nan") if "nan" in text else ast.literal_eval(text)
            names = next((ENUMS[enum] for enum in ENUMS if enum in declared), None)
            return getattr(self.torch, names.split()[value]) if names else value
        if "Device" in declared:
            return self.torch.device(self.device)
        has_default, is_optional = argument.has_default_value(), declared.startswith("Optional")
        if recorded.type == "" and is_optional and "str" not in declared:
            return None
        if not has_default and not (is_optional and recorded.type == ""):
            raise ValueError(
                f"The trace does not record {self.name}'s argument {argument.name} ({declared}). "
                f"Give it as {{ arguments: {{ {argument.name}: ... }} }}."
            )
        self.assume(f"{argument.name}, which has its default here, {argument.default_value!r}")
        return argument.default_value


def overloads_for(torch: Any, name: str, inputs: list[Input]) -> list[Any]:
    space, _, short = name.partition("::")
    packet = getattr(getattr(torch.ops, space), short, None)
    if packet is None:
        raise ValueError(f"This PyTorch has no {name}. If a library adds it, import that in setup.")
    found = [
        overload
        for overload in (getattr(packet, one) for one in packet.overloads())
        if len(overload._schema.arguments) == len(inputs)
        and all(one.suits(str(a.real_type)) for a, one in zip(overload._schema.arguments, inputs))
    ]
    if not found:
        types = ", ".join(one.type or "None" for one in inputs)
        raise ValueError(f"No form of {name} in this PyTorch takes the recorded inputs ({types}).")
    return found


def rebuild(
    name: str,
    dims: list[Any],
    types: list[str],
    strides: list[Any] | None,
    values: list[str] | None,
    device: str,
    given: dict[str, Any],
) -> tuple[Any, list[Any], dict[str, Any], list[str]]:
    """The operator, its arguments, and what had to be assumed."""
    import torch

    if device.startswith("cuda") and not torch.cuda.is_available():
        raise ValueError(
            f'{name} ran on a GPU, and this PyTorch has none. Try {{ device: "cpu" }}.'
        )
    count = len(types)
    inputs = [
        Input(*one) for one in zip(dims, types, strides or [None] * count, values or [""] * count)
    ]
    failures = []
    for overload in overloads_for(torch, name, inputs):
        builder, declared = Builder(torch, name, inputs, device), overload._schema.arguments
        try:
            if unknown := set(given) - {argument.name for argument in declared}:
                raise ValueError(f"{overload._schema} has no argument {unknown.pop()}.")
            made = {
                a.name: builder.given(a, given[a.name])
                if a.name in given
                else builder.value(a, recorded)
                for a, recorded in zip(declared, inputs)
            }
        except (ValueError, IndexError, TypeError) as error:
            failures.append(error)
            continue
        if name.endswith("_"):
            builder.warnings.append("It works in place, so its input changes from call to call.")
        args = [made.pop(argument.name) for argument in declared if not argument.kwarg_only]
        return overload, args, made, builder.warnings
    raise failures[0]
