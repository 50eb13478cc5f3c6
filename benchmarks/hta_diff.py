"""`hta_diff.py BASE CANDIDATE FOLDER` writes HolisticTraceAnalysis's diff as CPU.csv and GPU.csv.

HTA has no command line. This runs in its venv, where opdiff is not installed.
"""

import sys
from pathlib import Path

from hta.common.trace import Trace  # type: ignore[import-not-found]
from hta.trace_diff import DeviceType, LabeledTrace, TraceDiff  # type: ignore[import-not-found]


def main(base_path: Path, candidate_path: Path, folder: Path) -> None:
    base, candidate = (
        # Given a folder, HTA would first read each file through in search of its rank.
        LabeledTrace(label, Trace(trace_files={0: str(path)}, trace_dir=str(path.parent)))
        for label, path in (("base", base_path), ("candidate", candidate_path))
    )
    for side in (base, candidate):
        # HTA puts a kernel in the step of its launch only on streams above 0; ROCm uses stream 0.
        events = side.t.get_trace(0)
        launches = events.loc[events["stream"].eq(0), "index_correlation"]
        events.loc[launches.index, "iteration"] = launches.map(events["iteration"])
    for device in (DeviceType.CPU, DeviceType.GPU):
        TraceDiff.compare_traces(
            base,
            candidate,
            control_iteration=base.iterations(),  # by default only the first step
            test_iteration=candidate.iterations(),
            device_type=device,
        ).to_csv(folder / f"{device.name}.csv")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
