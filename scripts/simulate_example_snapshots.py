"""Simulate the before/after memory snapshots that `opdiff serve --demo` loads.

No device is involved: the tensors of record_example.py's transformer, at a batch size fit for an
accelerator, go through opdiff's model of the CUDA allocator. "After" has the wider feed-forward
layers and a leak: it keeps every step's predictions.
"""

import argparse
import gzip
import pickle
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import record_example
from record_example import DEMO_DIR, HEADS, LAYERS, LENGTH, VARIANTS, VOCABULARY, WIDTH

from opdiff.memory.allocator import AllocatorConfig
from opdiff.memory.pool import Chunk
from opdiff.memory.recording import Record, RecordingAllocator

BATCH = 512
TOKENS = BATCH * LENGTH
STEPS = 10
FLOAT, LONG = 4, 8
SOURCE = Path(record_example.__file__)

Stack = tuple[Record, ...]


@cache
def frame(filename: str, line: int, name: str) -> Record:
    """Cached, because real snapshots share their frames."""
    return {"filename": filename, "line": line, "name": name}


def at(code: str, function: str = "forward") -> Record:
    """The frame of the line of record_example.py that holds `code`."""
    lines = SOURCE.read_text(encoding="utf-8").splitlines()
    return frame(SOURCE.name, next(n for n, text in enumerate(lines, 1) if code in text), function)


MAIN = (at("train_step(model, optimizer", "record"), at("record(variant, args", "main"))
LINEAR = frame("torch/nn/modules/linear.py", 134, "forward")
LAYER_NORM = frame("torch/nn/functional.py", 2905, "layer_norm")
EMBEDDING = frame("torch/nn/functional.py", 2542, "embedding")
CROSS_ENTROPY = frame("torch/nn/functional.py", 3458, "cross_entropy")
BACKWARD = frame("torch/autograd/graph.py", 841, "_engine_run_backward")
ADAM = frame("torch/optim/adam.py", 178, "_init_group")
MOVE = frame("torch/nn/modules/module.py", 1357, "convert")
LEAK = frame("metrics.py", 21, "keep_predictions")


@dataclass
class Op:
    """A forward operation, as backward needs it."""

    input_bytes: int
    parameter_bytes: tuple[int, ...]
    saved: list[Chunk] = field(default_factory=list)


class Training:
    def __init__(self, hidden_width: int, leaks: bool) -> None:
        self.hidden_width, self.leaks = hidden_width, leaks
        self.allocator = RecordingAllocator(AllocatorConfig())
        self.tape: list[Op] = []

    def run(self) -> Record:
        for step in range(STEPS):
            self.step(first=step == 0)
        return self.allocator.snapshot()

    def parameter_bytes(self) -> list[int]:
        hidden = self.hidden_width
        linears = [(WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, hidden), (hidden, WIDTH)] * LAYERS
        counts = [VOCABULARY * WIDTH, *[WIDTH] * (4 * LAYERS)]
        for inputs, outputs in (*linears, (WIDTH, VOCABULARY)):
            counts += [inputs * outputs, outputs]
        return [count * FLOAT for count in counts]

    def step(self, first: bool) -> None:
        if first:
            for size in self.parameter_bytes():
                self.tensor(size, (MOVE, at("Transformer(variant", "record"), MAIN[1]))
        batch = self.tensor(BATCH * (LENGTH + 1) * LONG, in_step("torch.randint"))
        logits = self.forward(in_step("logits = model("))
        stack = (CROSS_ENTROPY, *in_step("functional.cross_entropy"))
        self.tape.append(Op(logits.size, (), [self.tensor(logits.size, stack)]))
        loss = self.tensor(FLOAT, stack)
        if self.leaks:
            self.tensor(TOKENS * 8 * LONG, (LEAK, *in_step("logits = model(")))
        gradients = self.backward((BACKWARD, *in_step("autograd.backward")))
        if first:
            for size in self.parameter_bytes() * 2:
                self.tensor(size, (ADAM, *in_step("optimizer.step")))
        self.drop(*gradients, loss, logits, batch)

    def forward(self, stack: Stack) -> Chunk:
        x = self.activation(WIDTH, (EMBEDDING, at("self.embedding(tokens)"), *stack))
        self.tape.append(Op(0, (VOCABULARY * WIDTH * FLOAT,)))
        for _ in range(LAYERS):
            block = (at("x = block(x)"), *stack)
            x = self.attention(x, (at("x + self.attention("), *block))
            x = self.feed_forward(x, (at("x + self.feed_forward("), *block))
        return self.linear(x, WIDTH, VOCABULARY, (at("self.head(x)"), *stack))

    def attention(self, x: Chunk, stack: Stack) -> Chunk:
        qkv = self.linear(self.norm(x, stack), WIDTH, 3 * WIDTH, (at("self.qkv(x)"), *stack))
        inner = (at("functional.scaled_dot_product_attention"), *stack)
        mixed = self.activation(WIDTH, inner)
        self.tape.append(Op(TOKENS * 3 * WIDTH * FLOAT, (), [qkv, self.activation(HEADS, inner)]))
        return self.add(self.linear(mixed, WIDTH, WIDTH, (at("self.out(mixed"), *stack)), stack)

    def feed_forward(self, x: Chunk, stack: Stack) -> Chunk:
        hidden, inner = self.hidden_width, (at("functional.gelu"), *stack)
        wide = self.linear(self.norm(x, stack), WIDTH, hidden, inner)
        self.tape.append(Op(TOKENS * hidden * FLOAT, (), [wide]))
        return self.add(self.linear(self.activation(hidden, inner), hidden, WIDTH, inner), stack)

    def norm(self, x: Chunk, stack: Stack) -> Chunk:
        out, mean, spread = (self.activation(n, (LAYER_NORM, *stack)) for n in (WIDTH, 1, 1))
        self.tape.append(Op(TOKENS * WIDTH * FLOAT, (WIDTH * FLOAT,) * 2, [x, mean, spread]))
        return out

    def linear(self, x: Chunk, inputs: int, outputs: int, stack: Stack) -> Chunk:
        parameters = (inputs * outputs * FLOAT, outputs * FLOAT)
        self.tape.append(Op(TOKENS * inputs * FLOAT, parameters, [x]))
        return self.activation(outputs, (LINEAR, *stack))

    def add(self, branch: Chunk, stack: Stack) -> Chunk:
        total = self.activation(WIDTH, stack)
        self.drop(branch)
        return total

    def backward(self, stack: Stack) -> list[Chunk]:
        gradients: list[Chunk] = []
        incoming = [self.tensor(FLOAT, stack)]
        while self.tape:
            op = self.tape.pop()
            outgoing = [self.tensor(op.input_bytes, stack)] if op.input_bytes else []
            gradients += [self.tensor(size, stack) for size in op.parameter_bytes]
            self.drop(*incoming, *op.saved)
            incoming = outgoing
        return gradients

    def activation(self, width: int, stack: Stack) -> Chunk:
        return self.tensor(TOKENS * width * FLOAT, stack)

    def tensor(self, size: int, stack: Stack) -> Chunk:
        chunk = self.allocator.malloc(size, frames=list(stack))
        assert chunk is not None, "there is no cap"
        return chunk

    def drop(self, *chunks: Chunk) -> None:
        for chunk in chunks:
            self.allocator.release(chunk)


def in_step(code: str) -> Stack:
    return (at(code, "train_step"), *MAIN)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=DEMO_DIR, help="folder for the snapshots")
    output = parser.parse_args().output
    output.mkdir(parents=True, exist_ok=True)
    for variant in VARIANTS:
        snapshot = Training(variant.hidden_width, leaks=variant.name == "after").run()
        path = output / f"{variant.name}.pickle.gz"
        path.write_bytes(gzip.compress(pickle.dumps(snapshot, protocol=4), mtime=0))
        events = len(snapshot["device_traces"][0])
        print(f"{path}: {path.stat().st_size / 1000:.0f} kB, {events:,} events")


if __name__ == "__main__":
    main()
