"""One training step of the synthetic example's transformer, on a GPU or ported to an NPU.

Every duration is invented: FLOPs or bytes over a round rate that belongs to no real device.
"""

import math
from collections import Counter
from typing import Any

import builders as b

BATCH, LENGTH, WIDTH, HEADS, HIDDEN, VOCABULARY, LAYERS = 4, 256, 512, 8, 2048, 4096, 3
TOKENS = BATCH * LENGTH
HALF, FLOAT, LONG = "c10::BFloat16", "float", "long int"
BYTES = {HALF: 2, FLOAT: 4, LONG: 8}
IDS, STATE, PER_HEAD = [BATCH, LENGTH], [BATCH, LENGTH, WIDTH], [BATCH, HEADS, LENGTH, 64]
LOGITS = [TOKENS, VOCABULARY]
BLOCK_WEIGHTS = [[3 * WIDTH, WIDTH], [WIDTH, WIDTH], [HIDDEN, WIDTH], [WIDTH, HIDDEN]]
WEIGHTS = [[VOCABULARY, WIDTH], *BLOCK_WEIGHTS * LAYERS, [VOCABULARY, WIDTH]]
FLOPS_PER_US = {HALF: 20e6, FLOAT: 8e6}
BYTES_PER_US = 150e3

Node = Any
Shape = list[int]
# A shape has the op's dtype. Anything else is the profiler's name for an argument's type.
Argument = Shape | tuple[Shape, str] | str


def size(shape: Shape, dtype: str = HALF) -> int:
    return math.prod(shape) * BYTES[dtype]


def op(name: str, inputs: list[Argument], *inside: Node, dtype: str = HALF, **options: Any) -> Node:
    pairs = [
        ([], one) if isinstance(one, str) else (one, dtype) if isinstance(one, list) else one
        for one in inputs
    ]
    shapes, dtypes = ([pair[column] for pair in pairs] for column in (0, 1))
    name = name if "::" in name else f"aten::{name}"
    return b.op(name, *inside, shapes=shapes, dtypes=dtypes, **{"host": 8} | options)


def elementwise(functor: str) -> str:
    return f"void at::native::vectorized_elementwise_kernel<4, at::native::{functor}>(int)"


class Step:
    """The port's faults are the branches on `npu`."""

    def __init__(self, npu: bool, rank: int) -> None:
        self.npu, self.rank = npu, rank
        self.instances = Counter[str]()
        self.tape: list[Node] = []

    def nodes(self) -> list[Node]:
        forward = b.annotation("forward", self.model(), self.loss())
        return [
            self.load_batch(),
            forward,
            b.annotation("backward", self.tape[::-1]),
            self.optimizer(),
            self.metrics(),
        ]

    def kernel(self, on_gpu: str, on_npu: str, us: float, **options: Any) -> Node:
        if self.npu:
            return b.kernel(on_npu, us, op_type=on_npu, **options)
        return b.kernel(on_gpu, us)

    def streaming(self, on_gpu: str, on_npu: str, moved: int) -> Node:
        return self.kernel(on_gpu, on_npu, 3 + moved / BYTES_PER_US)

    def gemm(self, layout: str, weight: Shape, dtype: str) -> Node:
        us = 2 * TOKENS * math.prod(weight) / FLOPS_PER_US[dtype] * (0.96 if self.npu else 1)
        name = f"cutlass_tensorop_bf16_s16816gemm_128x128_{layout}_align8"
        return self.kernel(name, "MatMulV2", us, core="AI_CORE")

    def module(self, kind: str, *inside: Node) -> Node:
        self.instances[kind] += 1
        return b.module(f"{kind}_{self.instances[kind] - 1}", *inside)

    def differentiate(self, name: str, *gradient_ops: Node) -> str:
        """Record an autograd node, and give the tag for its forward op."""
        self.tape.append(b.backward(name, *gradient_ops, of=name))
        return name

    def load_batch(self) -> Node:
        read_us = 200 + self.rank * (1500 if self.npu else 30)
        moved = size(IDS, LONG)
        copy = op("copy_", [IDS, IDS, "Scalar"], b.copy(12, size=moved), dtype=LONG)
        return b.annotation(
            "load_batch",
            b.annotation(
                "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__", host=read_us
            ),
            op("to", [IDS], copy, dtype=LONG, alloc=moved),
        )

    def model(self) -> Node:
        self.reduce_gradients(WEIGHTS[:1], overlap=False)
        embedding = self.embedding()
        blocks = [self.block() for _ in range(LAYERS)]
        self.reduce_gradients(WEIGHTS[-1:], overlap=True)
        widen = self.cast(STATE, HALF, FLOAT) if self.npu else None
        head = self.linear(WEIGHTS[-1], FLOAT if self.npu else HALF)
        inside = embedding, blocks, self.module("Head", widen, head)
        return self.module("DistributedDataParallel", self.module("Transformer", inside))

    def reduce_gradients(self, weights: list[Shape], overlap: bool) -> None:
        elements = sum(map(math.prod, weights))
        us = 20 + elements * BYTES[HALF] / (9e3 if self.npu else 16e3)
        reduce = b.collective("allreduce", us, elements=elements, dtype=HALF, overlap=overlap)
        self.tape.append(b.backward("torch::autograd::AccumulateGrad", reduce))

    def embedding(self) -> Node:
        table = WEIGHTS[0]
        scan = "void at_cuda_detail::cub::DeviceScanKernel<long>(long*)"
        positions = self.kernel(scan, "Cumsum", 940 if self.npu else 9, core="AI_CPU")
        gradient = op(
            "embedding_dense_backward",
            [STATE, (IDS, LONG), "Scalar", "Scalar", "Scalar"],
            self.streaming("embedding_backward_feature_kernel", "EmbeddingDenseGrad", size(table)),
            alloc=size(table),
        )
        lookup = op(
            "embedding",
            [table, (IDS, LONG), "Scalar", "Scalar", "Scalar"],
            self.streaming("indexSelectLargeIndex", "GatherV2", 2 * size(STATE)),
            alloc=size(STATE),
            tag=self.differentiate("EmbeddingBackward0", gradient),
        )
        count = op("cumsum", [IDS, "Scalar", ""], positions, dtype=LONG, alloc=size(IDS, LONG))
        return [self.module("Positions", count), self.module("Embedding", lookup)]

    def block(self) -> Node:
        self.reduce_gradients(BLOCK_WEIGHTS, overlap=True)
        qkv, out, up, down = BLOCK_WEIGHTS
        return self.module(
            "Block",
            self.norm(),
            self.module("Attention", self.linear(qkv), self.attention(), self.linear(out)),
            self.add(),
            self.norm(),
            self.module("FeedForward", self.linear(up), self.gelu(), self.linear(down, nz=True)),
            self.add(),
        )

    def linear(self, weight: Shape, dtype: str = HALF, nz: bool = False) -> Node:
        outputs, inputs = weight
        x, y = [TOKENS, inputs], [TOKENS, outputs]
        to_nz = b.kernel("TransData", 130, op_type="TransData")
        convert = op("npu::npu_format_cast", [weight, "Scalar"], to_nz) if nz and self.npu else None
        of_input = op(
            "mm",
            [y, weight],
            self.gemm("nn", weight, dtype),
            dtype=dtype,
            alloc=size(x, dtype),
            free="op",
        )
        of_weight = op(
            "mm", [y[::-1], x], self.gemm("nt", weight, dtype), dtype=dtype, alloc=size(weight)
        )
        product = op(
            "addmm",
            [[outputs], x, weight[::-1], "Scalar", "Scalar"],
            self.gemm("tn", weight, dtype),
            dtype=dtype,
            alloc=size(y, dtype),
            tag=self.differentiate("AddmmBackward0", convert, of_input, of_weight),
        )
        linear = op("linear", [x, weight, [outputs]], product, dtype=dtype)
        return self.module("Linear", convert, linear)

    def attention(self) -> Node:
        qkv: list[Argument] = [PER_HEAD] * 3
        if self.npu:
            name, node = "npu::npu_fusion_attention", "NpuFusionAttentionBackward0"
            gradient_name, us = f"{name}_grad", (210, 590)
        else:
            name = "_scaled_dot_product_flash_attention"
            node = "ScaledDotProductFlashAttentionBackward0"
            gradient_name, us = f"{name}_backward", (70, 180)
        forward, backward = (
            self.kernel(f"void pytorch_flash::{gpu}<64, 128>(Params)", npu, time, core="MIX_AIC")
            for gpu, npu, time in (
                ("flash_fwd_kernel", "FlashAttentionScore", us[0]),
                ("flash_bwd_dq_dk_dv_loop_kernel", "FlashAttentionScoreGrad", us[1]),
            )
        )
        gradient = op(gradient_name, [PER_HEAD, *qkv], backward, alloc=3 * size(STATE), free="op")
        # The port keeps a dense causal mask for backward.
        kept = size(STATE) + self.npu * BATCH * HEADS * LENGTH * LENGTH
        rest: list[Argument] = ["Scalar"] if self.npu else ["Scalar", "Scalar", "Scalar", ""]
        fused = op(name, qkv + rest, forward, alloc=kept, tag=self.differentiate(node, gradient))
        return op(
            "scaled_dot_product_attention", [*qkv, "", "Scalar", "Scalar", "", "Scalar"], fused
        )

    def cast(self, shape: Shape, source: str, target: str) -> Node:
        moved = size(shape, source) + size(shape, target)
        convert = self.streaming(elementwise("direct_copy_kernel_cuda"), "Cast", moved)
        copy = op("copy_", [(shape, target), (shape, source), "Scalar"], convert)
        return op("_to_copy", [shape], copy, dtype=source, alloc=size(shape, target), free="op")

    def norm(self) -> Node:
        dtype = HALF if self.npu else FLOAT
        moved, vectors = size(STATE, dtype), [[WIDTH], [WIDTH]]
        statistics = [([*IDS, 1], FLOAT)] * 2
        gradient = op(
            "native_layer_norm_backward",
            [STATE, STATE, "ScalarList", *statistics, *vectors, "ScalarList"],
            self.streaming("layer_norm_grad_input_kernel", "LayerNormGradV3", 3 * moved),
            dtype=dtype,
            alloc=moved,
            free="op",
        )
        normalise = op(
            "native_layer_norm",
            [STATE, "ScalarList", *vectors, "Scalar"],
            self.streaming("vectorized_layer_norm_kernel", "LayerNormV3", 2 * moved),
            dtype=dtype,
            alloc=moved,
            tag=self.differentiate("NativeLayerNormBackward0", gradient),
        )
        return self.module("LayerNorm", normalise)

    def gelu(self) -> Node:
        wide = [TOKENS, HIDDEN]
        backward = self.streaming(elementwise("GeluBackwardImpl"), "GeluGrad", 3 * size(wide))
        gradient = op("gelu_backward", [wide, wide, ""], backward, alloc=size(wide), free="op")
        forward = self.streaming(elementwise("GeluImpl"), "Gelu", 2 * size(wide))
        tag = self.differentiate("GeluBackward0", gradient)
        return op("gelu", [wide, ""], forward, alloc=size(wide), tag=tag)

    def add(self) -> Node:
        work = self.streaming(elementwise("CUDAFunctor_add"), "Add", 3 * size(STATE))
        tag = self.differentiate("AddBackward0")
        return op("add", [STATE, STATE, "Scalar"], work, alloc=size(STATE), tag=tag)

    def loss(self) -> Node:
        dtype = FLOAT if self.npu else HALF
        moved = size(LOGITS, dtype)
        gradient = op(
            "_log_softmax_backward_data",
            [LOGITS, LOGITS, "Scalar", "Scalar"],
            self.streaming("cunn_SoftMaxBackward", "LogSoftmaxGrad", 2 * moved),
            dtype=dtype,
            alloc=moved,
            free="op",
        )
        softmax = op(
            "_log_softmax",
            [LOGITS, "Scalar", "Scalar"],
            self.streaming("cunn_SoftMaxForward", "LogSoftmaxV2", moved),
            dtype=dtype,
            alloc=moved,
            tag=self.differentiate("LogSoftmaxBackward0", gradient),
        )
        inputs: list[Argument] = [LOGITS, ([TOKENS], LONG), "", "Scalar", "Scalar"]
        pick = self.kernel("nll_loss_forward_reduce_cuda_kernel_2d", "NLLLoss", 14)
        inside = softmax, op("nll_loss_forward", inputs, pick, dtype=dtype)
        return self.module(
            "CrossEntropyLoss", op("cross_entropy_loss", inputs, inside, dtype=dtype)
        )

    def optimizer(self) -> Node:
        def update(name: str, inputs: list[Argument], moved: int) -> Node:
            work = self.streaming("multi_tensor_apply_kernel", "ApplyAdamW", 3 * moved)
            return op(name, inputs, work, host=20)

        if self.npu:
            updates = [update("npu::npu_apply_adam_w", [w] * 4, size(w)) for w in WEIGHTS]
        else:
            updates = [update("_fused_adamw_", ["TensorList"] * 4, sum(map(size, WEIGHTS)))]
        return b.annotation("Optimizer.step#AdamW.step", updates)

    def metrics(self) -> Node:
        losses = [TOKENS]
        inside = b.kernel("kernelHistogram1D", 11)
        if self.npu:
            out, back = (
                op("copy_", [losses, losses, "Scalar"], b.copy(15, direction=way), dtype=FLOAT)
                for way in ("DtoH", "HtoD")
            )
            inside = [
                op("_to_cpu", ["TensorList"], out, b.sync()),
                b.pause(620),
                op("_copy_from_and_resize", [losses, losses], back, dtype=FLOAT),
            ]
        histogram = op("histc", [losses, "Scalar", "Scalar", "Scalar"], inside, dtype=FLOAT)
        # The port's leak: it keeps every step's logits.
        work = self.streaming("", "TensorMove", size(LOGITS, FLOAT))
        keep = op("clone", [LOGITS, ""], work, dtype=FLOAT, alloc=size(LOGITS, FLOAT), free=None)
        inside = [histogram, keep if self.npu else None]
        return b.annotation("metrics", self.module("Metrics", inside))
