"""Runs a model on a real runtime, which keeps its state from one sample to the next."""

import multiprocessing
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from flat import Array, parse
from tflite_micro import runtime as micro
from truth import true_results

TFLM = "tflite-micro"
LITERT = "litert-reference"
XNNPACK = "litert-xnnpack"  # No oracle: it shows how far another order of summation moves a float.
TRUTH = "float64"  # Stands in for a runtime where both overflow.
ARENA_BYTES = 16 << 20

Answer = TypeVar("Answer")


class CannotRunError(Exception):
    """The runtime refused the model, or crashed on it."""


def run(runtime: str, tflite: bytes, inputs: list[Array]) -> list[Array]:
    """Each output, with the samples along a leading axis as the inputs have them."""
    rows = in_child_process(run_samples, runtime, tflite, inputs)
    return [np.stack(samples) for samples in zip(*rows, strict=True)]


def inferred_shapes(tflite: bytes, inputs: list[Array], tensors: list[int]) -> list[list[int]]:
    return in_child_process(shapes_after_a_run, tflite, inputs, tensors)


def in_child_process(work: Callable[..., Answer], *arguments: object) -> Answer:
    """TFLM aborts on some models."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        try:
            return pool.submit(work, *arguments).result()
        except (RuntimeError, ValueError) as error:
            raise CannotRunError(str(error)) from None


def run_samples(runtime: str, tflite: bytes, inputs: list[Array]) -> list[list[Array]]:
    samples = [[np.array(x) for x in sample] for sample in zip(*inputs, strict=True)]
    if runtime == TRUTH:
        return true_results(tflite, samples)
    if runtime == TFLM:
        interpreter = micro.Interpreter.from_bytes(tflite, arena_size=ARENA_BYTES)
        output_count = len(parse(tflite).subgraphs[0].outputs)
        return [invoke_micro(interpreter, sample, output_count) for sample in samples]
    interpreter = open_litert(runtime, tflite)
    return [invoke_litert(interpreter, sample) for sample in samples]


def shapes_after_a_run(tflite: bytes, inputs: list[Array], tensors: list[int]) -> list[list[int]]:
    interpreter = open_litert(LITERT, tflite)
    invoke_litert(interpreter, [np.array(x[0]) for x in inputs])
    shapes = {tensor["index"]: tensor["shape"] for tensor in interpreter.get_tensor_details()}
    return [shapes[index].tolist() for index in tensors]


def invoke_micro(
    interpreter: micro.Interpreter, sample: Sequence[Array], output_count: int
) -> list[Array]:
    for index, value in enumerate(sample):
        interpreter.set_input(value, index)
    interpreter.invoke()
    return [np.array(interpreter.get_output(index)) for index in range(output_count)]


def open_litert(runtime: str, tflite: bytes) -> Interpreter:
    kernels = OpResolverType.AUTO if runtime == XNNPACK else OpResolverType.BUILTIN_REF
    interpreter = Interpreter(
        model_content=tflite, experimental_op_resolver_type=kernels, num_threads=1
    )
    interpreter.allocate_tensors()
    return interpreter


def invoke_litert(interpreter: Interpreter, sample: Sequence[Array]) -> list[Array]:
    for tensor, value in zip(interpreter.get_input_details(), sample, strict=True):
        interpreter.set_tensor(tensor["index"], value)
    interpreter.invoke()
    return [interpreter.get_tensor(tensor["index"]) for tensor in interpreter.get_output_details()]
