"""Record the before/after pair that `opdiff serve --demo` loads.

Both runs train a tiny transformer under torch.profiler. "After" has three changes, largest first
on a CPU: wider feed-forward layers, a slower data loader, and gradient clipping.
"""

import argparse
import gzip
import itertools
import json
import re
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.profiler import ProfilerActivity, profile, record_function, schedule

VOCABULARY = 512
WIDTH = 128
HEADS = 4
LAYERS = 2
BATCH = 8
LENGTH = 64
WAIT_STEPS = 5
WARMUP_STEPS = 3
ACTIVE_STEPS = 6

DEMO_DIR = Path(__file__).resolve().parents[1] / "backend" / "opdiff" / "demo"


@dataclass(frozen=True)
class Variant:
    name: str
    hidden_width: int
    read_seconds: float
    clip_gradients: bool


VARIANTS = (
    Variant("before", hidden_width=512, read_seconds=0.002, clip_gradients=False),
    Variant("after", hidden_width=1024, read_seconds=0.008, clip_gradients=True),
)


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
        self.out = nn.Linear(WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(x).view(BATCH, LENGTH, 3, HEADS, -1).permute(2, 0, 3, 1, 4).unbind()
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        out: Tensor = self.out(mixed.transpose(1, 2).flatten(2))
        return out


class FeedForward(nn.Module):
    def __init__(self, hidden_width: int) -> None:
        super().__init__()
        self.up = nn.Linear(WIDTH, hidden_width)
        self.down = nn.Linear(hidden_width, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = self.down(functional.gelu(self.up(x)))
        return out


class Block(nn.Module):
    def __init__(self, hidden_width: int) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(WIDTH)
        self.attention = Attention()
        self.feed_forward_norm = nn.LayerNorm(WIDTH)
        self.feed_forward = FeedForward(hidden_width)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attention(self.attention_norm(x))
        out: Tensor = x + self.feed_forward(self.feed_forward_norm(x))
        return out


class Transformer(nn.Module):
    def __init__(self, hidden_width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.blocks = nn.ModuleList(Block(hidden_width) for _ in range(LAYERS))
        self.head = nn.Linear(WIDTH, VOCABULARY)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.embedding(tokens)
        for block in self.blocks:
            x = block(x)
        logits: Tensor = self.head(x)
        return logits


def train_step(
    model: Transformer, optimizer: torch.optim.Optimizer, variant: Variant, device: str
) -> None:
    with record_function("load_batch"):
        time.sleep(variant.read_seconds)  # Stands in for reading from storage.
        tokens = torch.randint(VOCABULARY, (BATCH, LENGTH + 1)).to(device)
    with record_function("forward"):
        logits = model(tokens[:, :-1])
        loss = functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
    with record_function("backward"):
        torch.autograd.backward(loss)
    if variant.clip_gradients:
        with record_function("clip_gradients"):
            nn.utils.clip_grad_norm_(model.parameters(), max_norm=1.0)
    optimizer.step()
    optimizer.zero_grad()


def record(variant: Variant, device: str) -> str:
    """Train for a few steps and return the trace's JSON text."""
    torch.manual_seed(0)
    model = Transformer(variant.hidden_width).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    activities = [ProfilerActivity.CPU]
    if device == "cuda":
        activities.append(ProfilerActivity.CUDA)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trace.json")
        with profile(
            activities=activities,
            schedule=schedule(wait=WAIT_STEPS, warmup=WARMUP_STEPS, active=ACTIVE_STEPS, repeat=1),
            on_trace_ready=lambda finished: finished.export_chrome_trace(str(path)),
            record_shapes=True,
            profile_memory=True,
            with_stack=True,
        ) as profiler:
            for _ in range(WAIT_STEPS + WARMUP_STEPS + ACTIVE_STEPS):
                train_step(model, optimizer, variant, device)
                profiler.step()
        return path.read_text(encoding="utf-8")


@dataclass(frozen=True)
class Recording:
    trace: str
    step_ms: list[float]
    # Attention does the same work in both runs, so its time tells how fast the machine was.
    attention_us: float

    @classmethod
    def parse(cls, trace: str) -> Self:
        events = json.loads(trace)["traceEvents"]
        spans = [event for event in events if event.get("cat") in ("cpu_op", "user_annotation")]
        return cls(
            trace,
            [span["dur"] / 1000 for span in spans if span["name"].startswith("ProfilerStep#")],
            sum(span["dur"] for span in spans if span["name"].startswith("aten::_scaled_dot")),
        )


def disturbance(pair: tuple[Recording, ...]) -> float:
    """Score how much other load on the machine shows, within each run and between the two."""
    before, after = pair
    spread = sum(statistics.stdev(run.step_ms) / statistics.mean(run.step_ms) for run in pair)
    return spread + abs(after.attention_us / before.attention_us - 1)


def scrub(trace: str, name: str) -> str:
    """Remove this machine's name and paths, editing the text so that every number stays exact."""
    for key, value in (("host_name", "example"), ("traceName", f"{name}.json")):
        trace = re.sub(rf'"{key}":\s*"[^"]*"', f'"{key}": "{value}"', trace)
    roots = {Path(entry).resolve().as_posix() for entry in sys.path} - {"/"}
    for root in sorted(roots, key=len, reverse=True):
        trace = trace.replace(f'"{root}/', '"')
    if leak := re.search(r'"(/|[A-Z]:/)[^"]+"', trace):
        raise SystemExit(f"The trace still holds a path of this machine: {leak.group()}")
    return trace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=DEMO_DIR, help="folder for the two traces")
    parser.add_argument(
        "--device", choices=("cpu", "cuda"), default="cuda" if torch.cuda.is_available() else "cpu"
    )
    parser.add_argument(
        "--attempts", type=int, default=30, help="recordings per run; the least disturbed is kept"
    )
    args = parser.parse_args()
    if args.attempts < 1:
        parser.error("--attempts must be at least 1")

    # More threads add scheduling noise and, at this size, little speed.
    torch.set_num_threads(1)
    args.output.mkdir(parents=True, exist_ok=True)
    # Alternate the variants, so that both meet the same background load.
    rounds = [
        [Recording.parse(record(variant, args.device)) for variant in VARIANTS]
        for _ in range(args.attempts)
    ]
    quietest = min(itertools.product(*zip(*rounds, strict=True)), key=disturbance)
    for variant, run in zip(VARIANTS, quietest, strict=True):
        path = args.output / f"{variant.name}.json.gz"
        path.write_bytes(gzip.compress(scrub(run.trace, variant.name).encode(), mtime=0))
        print(
            f"{path}: {path.stat().st_size / 1000:.0f} kB, {len(run.step_ms)} steps of "
            f"{statistics.mean(run.step_ms):.1f} ± {statistics.stdev(run.step_ms):.1f} ms"
        )


if __name__ == "__main__":
    main()
