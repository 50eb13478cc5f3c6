"""The words that describe one step. Times are microseconds; children may be nested lists."""

from dataclasses import dataclass

ELEMENT_BYTES = {"float": 4, "c10::Half": 2, "c10::BFloat16": 2, "int": 4, "long int": 8}


@dataclass(frozen=True)
class Op:
    name: str
    children: tuple
    host: float
    is_annotation: bool = False
    shapes: list | None = None
    dtypes: list | None = None
    alloc: int = 0
    free: str | None = "step"
    tag: str | None = None


@dataclass(frozen=True)
class Work:
    kind: str  # compute, communication, copy or memset
    name: str
    us: float
    stream: str = "compute"
    op_type: str | None = None
    core: str | None = None
    workspace: int = 0
    size: int = 0
    elements: int = 0
    dtype: str = "float"
    overlap: bool = False
    wait_share: float = 0


@dataclass(frozen=True)
class Module:
    name: str
    children: tuple


@dataclass(frozen=True)
class Backward:
    node: Op
    of: str | None


@dataclass(frozen=True)
class Graph:
    children: tuple


@dataclass(frozen=True)
class Pause:
    us: float


@dataclass(frozen=True)
class Sync:
    pass


def flatten(nodes):
    """Unpack nested lists and drop None, so that `x if wanted else None` can be a child."""
    if isinstance(nodes, list | tuple):
        return tuple(leaf for node in nodes for leaf in flatten(node))
    return () if nodes is None else (nodes,)


def op(
    name, *children, host=4, shapes=None, dtypes=None, alloc=0, free="step", module="", tag=None
):
    """An operator that spends half of `host` before its children and half after.

    `dtypes` is one name per shape, or one name for all (an empty shape is then a Scalar).
    `alloc` bytes live until the end of the "op", the end of the "step", or for ever (None).
    `module` is a path such as "Block_0/Linear_0". `tag` lets `backward(of=...)` find this op.
    """
    if alloc and host <= 0:
        raise ValueError("an op needs host time in which to allocate")
    if shapes is not None and not isinstance(dtypes, list):
        dtypes = [(dtypes or "float") if shape else "Scalar" for shape in shapes]
    node = Op(name, flatten(children), host, False, shapes, dtypes, alloc, free, tag)
    for part in reversed(module.split("/") if module else ()):
        node = Module(part, (node,))
    return node


def annotation(name, *children, host=2):
    """A `record_function` range."""
    return Op(name, flatten(children), host, is_annotation=True)


def module(name, *children):
    """One call of an `nn.Module`, named like "Linear_0"."""
    return Module(name, flatten(children))


def backward(name, *children, of=None, host=4):
    """An autograd node on the backward thread; the calling thread waits for it.

    `of` links it to the latest unlinked op of this step with that `tag`.
    """
    return Backward(op(name, *children, host=host), of)


def kernel(name, us, *, stream="compute", op_type=None, core=None, workspace=0):
    """A compute kernel on the "compute" or "side" stream.

    Only Ascend files show `op_type` ("TransData"), `core` ("AI_CPU") and `workspace` bytes.
    """
    return Work("compute", name, us, stream, op_type, core, workspace)


def collective(name, us, *, elements=1024, dtype="float", overlap=False, wait_share=0.5, host=4):
    """A `c10d::` op whose kernel starts after the compute work launched so far.

    `name` is allreduce, allgather, reduce_scatter, broadcast or alltoall. Later compute waits for
    it unless `overlap`. Ascend level 1 reports `wait_share` of it as waiting for other ranks.
    """
    work = Work(
        "communication",
        name,
        us,
        "communication",
        size=elements * ELEMENT_BYTES[dtype],
        elements=elements,
        dtype=dtype,
        overlap=overlap,
        wait_share=wait_share,
    )
    return op(f"c10d::{name}_", work, host=host, shapes=[[elements]], dtypes=dtype)


def copy(us, *, direction="HtoD", size=4096, stream="compute"):
    """A memcpy: HtoD, DtoH or DtoD."""
    return Work("copy", direction, us, stream, size=size)


def memset(us, *, size=4096):
    return Work("memset", "memset", us, size=size)


def graph_launch(*work):
    """One host call that launches several kernels or copies."""
    return Graph(flatten(work))


def pause(us):
    """Host time that no op of its own records."""
    return Pause(us)


def sync():
    """The host waits until every stream has drained."""
    return Sync()
