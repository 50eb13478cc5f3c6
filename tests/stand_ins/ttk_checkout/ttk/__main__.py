"""Stands in for `python -m ttk`: its options, its evaluated cells and its result columns.

A case's name picks its fate. With TTK_STAND_IN_CALLS set, each call is appended to that file.
A case that hangs writes its own and its worker's process ids to STAND_IN_PIDS.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import time
from pathlib import Path

TEXT_COLUMNS = ("testcase_name", "op_name", "api_name")
METHODS = ("close", "stat_rel_err", "mixed", "cosine", "binary", "requant", "cross_check")

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("mode", choices=("kernel", "aclnn", "e2e"))
parser.add_argument("-i", type=Path, required=True)
parser.add_argument("-o", type=Path, required=True)
parser.add_argument("--golden-mode", choices=("Enable", "Disable", "Promote"))
parser.add_argument("--compare", choices=METHODS)
parser.add_argument("--no-prof", action="store_true")
parser.add_argument("--manual-data-dirs", nargs="+")
for option in ("--seed", "--proc-timeout", "--run", "--dl"):
    parser.add_argument(option, type=int)
for option in ("--device-whitelist", "--plugin", "--dump", "--dump-format"):
    parser.add_argument(option)
options = parser.parse_args()

with options.i.open(newline="") as file:
    rows = list(csv.DictReader(file))
for row in rows:
    for column, text in row.items():
        if text and column not in TEXT_COLUMNS:
            eval(text, {"__builtins__": {"float": float, "complex": complex}})

if calls := os.environ.get("TTK_STAND_IN_CALLS"):
    settings = [name for name in os.environ if name.startswith("OPDIFF_")]
    with Path(calls).open("a") as file:
        print(json.dumps({**vars(options), "rows": rows, "env": settings}, default=str), file=file)

kernel = options.mode == "kernel"
precision, perf = ("dyn_precision", "dyn_perf_us") if kernel else ("precision", "op_perf_us")
with options.o.open("w", newline="", buffering=1) as file:
    writer = csv.DictWriter(file, [*rows[0], precision, perf, "precision_status"])
    writer.writeheader()
    for row in rows:
        name = row["testcase_name"]
        if name == "crash":
            sys.exit("the device is lost")
        if name == "hang":
            worker = subprocess.Popen(["sleep", "600"])
            if pids := os.environ.get("STAND_IN_PIDS"):
                Path(pids).write_text(f"{os.getpid()} {worker.pid}\n")
            time.sleep(600)
        if name == "forgotten":
            continue
        cells = ("62.5%", 4.0, "FAIL") if name == "wrong" else ("100.0%", 12.5, "PASS")
        if options.no_prof:
            Path(options.manual_data_dirs[0], name).mkdir(parents=True)
            cells = ("MANUAL_DATA_PREPARED", "----", "PASS")
        elif options.golden_mode == "Disable":
            cells = ("SUPPRESSED", 12.5, "PASS")
        writer.writerow(row | dict(zip((precision, perf, "precision_status"), cells, strict=True)))
