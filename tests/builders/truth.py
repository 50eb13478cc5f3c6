"""A laid-out workload: the ground truth. Times are integer nanoseconds, ends exclusive."""

from dataclasses import dataclass, field

from .workload import Work


@dataclass(slots=True, eq=False)
class Span:
    start: int
    end: int

    @property
    def duration(self):
        return self.end - self.start


@dataclass(slots=True, eq=False)
class HostOp(Span):
    """An op or an annotation."""

    id: int
    name: str
    thread: int
    step: int | None
    parent: "HostOp | None" = field(repr=False)
    is_annotation: bool
    shapes: list | None
    dtypes: list | None
    module: str  # backward ops have that of their forward op
    stack: tuple  # outermost frame first
    sequence: int | None = None
    in_autograd: bool = False  # an autograd node or its `evaluate_function` parent
    forward: "HostOp | None" = field(default=None, repr=False)

    @property
    def path(self):
        names, node = [], self
        while node:
            names.append(node.name)
            node = node.parent
        return tuple(reversed(names))


@dataclass(slots=True, eq=False)
class Call(Span):
    """A host call into the device runtime."""

    kind: str  # launch, graph or sync
    thread: int
    correlation: int
    owner: HostOp | None
    events: list = field(default_factory=list, repr=False)


@dataclass(slots=True, eq=False)
class DeviceEvent(Span):
    kind: str  # compute, communication, copy or memset
    name: str
    work: Work = field(repr=False)
    correlation: int
    call: Call | None  # None: launched before the recording
    owner: HostOp | None  # the innermost op, never an annotation
    step: int | None


@dataclass(slots=True, eq=False)
class Frame(Span):
    id: int
    name: str
    thread: int
    parent_id: int | None


@dataclass(slots=True, eq=False)
class Step(Span):
    """The span is that of the marker."""

    id: int
    window: Span
    device_time: int


@dataclass(slots=True, eq=False)
class Allocation:
    size: int
    address: int
    owner: HostOp
    time: int
    freed: int | None = None


@dataclass(slots=True)
class MemoryEvent:
    time: int
    thread: int
    allocation: Allocation
    change: int
    allocated: int
    reserved: int


@dataclass
class Run:
    """`step_markers`, `shapes`, `stacks` and `memory` say what the writers record."""

    rank: int | None
    world_size: int
    threads: tuple
    cpu_only: bool
    step_markers: bool
    shapes: bool
    stacks: bool
    memory: bool
    end: int = 0
    spans: list = field(default_factory=list, repr=False)  # ops and annotations, in call order
    calls: list = field(default_factory=list, repr=False)
    device_events: list = field(default_factory=list, repr=False)
    frames: list = field(default_factory=list, repr=False)
    steps: list = field(default_factory=list, repr=False)
    allocations: list = field(default_factory=list, repr=False)
    memory_events: list = field(default_factory=list, repr=False)

    @property
    def ops(self):
        return [span for span in self.spans if not span.is_annotation]

    @property
    def kernels(self):
        return [e for e in self.device_events if e.kind in ("compute", "communication")]

    @property
    def peak_allocated(self):
        return max((event.allocated for event in self.memory_events), default=None)

    @property
    def mean_wall(self):
        return sum(step.window.duration for step in self.steps) / len(self.steps)

    def busy(self, *kinds):
        """The disjoint intervals in which device events of these kinds run."""
        merged = []
        for start, end in sorted((e.start, e.end) for e in self.device_events if e.kind in kinds):
            if merged and start <= merged[-1].end:
                merged[-1].end = max(merged[-1].end, end)
            else:
                merged.append(Span(start, end))
        return merged

    def breakdown(self, window=None):
        """Split a window, by default from the first device event to the last."""
        if window is None:
            events = self.device_events
            window = Span(min(e.start for e in events), max(e.end for e in events))
        compute = covered(self.busy("compute"), window)
        kernels = covered(self.busy("compute", "communication"), window)
        work = covered(self.busy("compute", "communication", "copy", "memset"), window)
        return {
            "span": window.duration,
            "compute": compute,
            "exposed_comm": kernels - compute,
            "exposed_copy": work - kernels,
            "idle": window.duration - work,
        }


def covered(spans, window):
    return sum(max(0, min(s.end, window.end) - max(s.start, window.start)) for s in spans)
