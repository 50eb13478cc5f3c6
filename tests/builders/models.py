"""Ready-made workloads."""

import math
import random
from collections import Counter
from typing import NamedTuple

from .workload import (
    ELEMENT_BYTES,
    annotation,
    backward,
    collective,
    copy,
    graph_launch,
    kernel,
    memset,
    module,
    op,
    pause,
    sync,
)


class Planted(NamedTuple):
    name: str  # the op that should be blamed
    options: dict


# `transformer(**options)` against `transformer()`. All are slower, except "removed".
CAUSES = {
    "added": Planted("aten::native_dropout", {"dropout": True}),
    "removed": Planted("aten::masked_fill", {"mask": False}),
    "communication": Planted("c10d::allreduce_", {"allreduce_us": 1800}),
    "calls": Planted("aten::gelu", {"gelu_calls": 8}),
    "dtype": Planted("aten::bmm", {"dtype": "float"}),
    "shapes": Planted("aten::bmm", {"seq": 768}),
    "kernel_changed": Planted("aten::_softmax", {"fused_softmax": False}),
    "kernel_time": Planted("aten::gelu", {"gelu_us": 340}),
    "copy": Planted("aten::copy_", {"copy_us": 1300}),
    "host": Planted("aten::stack", {"loader_us": 1250}),
}


def transformer(
    layers=4,
    seq=512,
    dtype="c10::BFloat16",
    *,
    dropout=False,
    mask=True,
    gelu_calls=1,
    gelu_us=40,
    fused_softmax=True,
    allreduce_us=600,
    copy_us=100,
    loader_us=50,
    hidden_host_us=0,
):
    """One training step, about 11 ms by default and bound by the device.

    `loader_us` is host time that starves the device, given that steps end in a sync.
    `hidden_host_us` is host time behind queued device work: up to 2 ms changes nothing.
    """
    width = 1024
    rows, scores, heads = [8 * seq, width], [128, seq, seq], [128, seq, 64]
    linear_cost = seq / 512 * ELEMENT_BYTES[dtype] / 2
    square_cost = linear_cost * seq / 512
    instances, gradients = Counter(), []

    def named(kind):
        instances[kind] += 1
        return f"{kind}_{instances[kind] - 1}"

    def aten(name, kernels, shapes, output=None, **options):
        size = math.prod(output) * ELEMENT_BYTES[dtype] if output else 0
        return op(f"aten::{name}", kernels, shapes=shapes, dtypes=dtype, alloc=size, **options)

    def differentiated(name, kernels, shapes, output, node, *gradient_ops):
        gradients.append(backward(node, gradient_ops, of=name))
        return aten(name, kernels, shapes, output, tag=name)

    def pointwise(name, us, shape, node, kernels=None):
        stem = name.strip("_")
        gradient = aten(f"{name}_backward", kernel(f"{stem}_backward_kernel", us[1]), [shape])
        kernels = kernels or kernel(f"{stem}_kernel", us[0])
        return differentiated(name, kernels, [shape], shape, node, gradient)

    def linear():
        gemm, weight = kernel("gemm", 60 * linear_cost), [width, width]
        mm = aten("mm", gemm, [rows, weight], weight, free="op")
        shapes = [[width], rows, weight, [], []]
        addmm = differentiated("addmm", gemm, shapes, rows, "AddmmBackward0", mm, mm)
        transpose = aten("t", None, [weight], host=2)
        return module(named("Linear"), aten("linear", [transpose, addmm], [rows, weight, [width]]))

    def bmm(shapes, output):
        gemm = kernel("batched_gemm", 150 * square_cost)
        gradient = aten("bmm", gemm, shapes, output, free="op")
        return differentiated("bmm", gemm, shapes, output, "BmmBackward0", gradient, gradient)

    def norm():
        us = 30 * linear_cost, 40 * linear_cost
        layer_norm = pointwise("native_layer_norm", us, rows, "NativeLayerNormBackward0")
        return module(named("LayerNorm"), layer_norm)

    def attention():
        unfused = [kernel(f"{part}_kernel", 130 * square_cost) for part in ("max", "exp", "div")]
        us = 80 * square_cost, 80 * square_cost
        fill = aten("masked_fill", kernel("masked_fill_kernel", 250 * square_cost), [scores])
        return module(
            named("Attention"),
            linear(),
            bmm([heads, [128, 64, seq]], scores),
            fill if mask else None,
            pointwise(
                "_softmax", us, scores, "SoftmaxBackward0", None if fused_softmax else unfused
            ),
            bmm([scores, heads], heads),
            linear(),
        )

    def mlp():
        gelu_kernel = kernel("gelu_kernel", gelu_us * linear_cost)
        drop = aten("native_dropout", kernel("dropout_kernel", 300 * linear_cost), [rows], rows)
        return module(
            named("Mlp"),
            linear(),
            pointwise("gelu", (0, 50 * linear_cost), rows, "GeluBackward0", gelu_kernel),
            [aten("gelu", gelu_kernel, [rows], rows)] * (gelu_calls - 1),
            drop if dropout else None,
            linear(),
        )

    add = aten("add", kernel("add_kernel", 20 * linear_cost), [rows, rows, []], rows)
    blocks = [
        module(named("Block"), norm(), attention(), add, norm(), mlp(), add) for _ in range(layers)
    ]
    batch = {"shapes": [[8, seq]], "dtypes": "long int"}
    update = op("aten::_foreach_add_", kernel("multi_tensor_apply_kernel", 200))
    return [
        annotation("load_batch", op("aten::stack", host=loader_us, **batch)),
        op("aten::to", op("aten::copy_", copy(copy_us, size=64 * seq), **batch), alloc=64 * seq),
        module("Transformer_0", blocks),
        gradients[::-1],
        collective("allreduce", allreduce_us, elements=4 * layers * width * width),
        annotation("Optimizer.step#AdamW.step", pause(hidden_host_us), update),
    ]


def random_workload(seed, size=12, depth=4):
    """A step of `size` random trees that use every word of the description."""
    rng = random.Random(seed)
    unlinked = []

    def us():
        return round(rng.lognormvariate(3, 1.2), 3) + 0.01

    def some_kernel():
        name = rng.choice(["gemm", "add_kernel", "reduce_kernel", "softmax_kernel"])
        return kernel(name, us(), stream="side" if rng.random() < 0.1 else "compute")

    def children(level, top=False):
        return [node(level + 1, top) for _ in range(rng.randint(0, 3) if level < depth else 0)]

    def some_op(level, top):
        name = rng.choice(["addmm", "mm", "add_", "relu", "sum", "copy_", "view", "to"])
        tag = name if top and rng.random() < 0.5 else None
        if tag:
            unlinked.append(tag)
        return op(
            f"aten::{name}",
            children(level),
            some_kernel() if rng.random() < 0.6 else None,
            host=us(),
            shapes=[[rng.choice([8, 64]), 32] for _ in range(rng.randint(1, 2))],
            dtypes=rng.choice(["float", "c10::Half"]),
            alloc=rng.choice([0, 0, 512, 4096, 1 << 20]),
            free=rng.choice(["op", "step", "step", None]),
            tag=tag,
        )

    def some_backward():
        tag = unlinked.pop() if unlinked else None
        name = f"{(tag or 'mul').strip('_').title()}Backward0"
        return backward(name, some_op(1, False), of=tag)

    def node(level, top):
        def container(make, names):
            return make(rng.choice(names), children(level, top))

        def some_collective():
            name = rng.choice(["allreduce", "allgather", "broadcast"])
            return collective(name, us(), overlap=rng.random() < 0.5)

        choices = [
            (10, lambda: some_op(level, top)),
            (2, some_kernel),
            (2, lambda: container(annotation, ["forward", "loss", "optimizer"])),
            (3 * top, lambda: container(module, ["Linear_0", "Linear_1", "Block_0"])),
            (3 * top, some_backward),
            (1, some_collective),
            (1, lambda: copy(us(), direction=rng.choice(["HtoD", "DtoH", "DtoD"]))),
            (0.5, lambda: memset(us())),
            (0.5, lambda: graph_launch([some_kernel() for _ in range(rng.randint(1, 4))])),
            (1, lambda: pause(us())),
            (0.5, sync),
        ]
        weights, makers = zip(*choices, strict=True)
        return rng.choices(makers, weights)[0]()

    # Always one op with a kernel, so that every seed gives a usable profile.
    return [op("aten::mm", some_kernel()), *(node(1, True) for _ in range(size))]
