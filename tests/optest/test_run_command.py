"""`opdiff optest` as a user runs it."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

PLUGINS = Path(__file__).parents[1] / "stand_ins" / "plugins"
HEADER = "testcase_name,api_name,tensor_view_shapes,tensor_dtypes,golden_api\n"


def command(tmp_path, rows, *options):
    (tmp_path / "cases.csv").write_text(HEADER + rows)
    return [sys.executable, "-m", "opdiff", "optest", tmp_path / "cases.csv", *options]


def run(*arguments):
    return subprocess.run(command(*arguments), capture_output=True, text=True, check=False)


def test_a_failure_exits_1_with_json_and_junit(tmp_path):
    rows = 'good,torch.abs,"(9,)",fp32,\nbad,torch.sin,"(9,)",fp32,torch.cos\n'
    report = tmp_path / "results.xml"
    done = run(tmp_path, rows, "--json", "--compare", "IsClose", "-o", report)
    suite = json.loads(done.stdout)
    assert done.returncode == 1
    assert [(one["status"], one["line"]) for one in suite["cases"]] == [
        ("passed", 2),
        ("failed", 3),
    ]
    assert suite["cases"][0]["accuracy"][0]["method"] == "close"
    assert suite["versions"]["torch"]
    assert report.read_text().count("<failure") == 1


def test_disabled_goldens_compare_nothing(tmp_path):
    done = run(tmp_path, 'bad,torch.sin,"(9,)",fp32,torch.cos\n', "--golden-mode", "Disable")
    assert done.returncode == 0
    assert "1 not compared" in done.stdout


def test_an_unknown_method_exits_2(tmp_path):
    done = run(tmp_path, "", "--compare", "roughly")
    assert (done.returncode, "stat_rel_err" in done.stderr) == (2, True)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_case_process_dies_with_its_parent(tmp_path):
    arguments = command(tmp_path, 'a,torch.erfc,"(9,)",fp32,\n', "--plugin", PLUGINS)
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as parent:
        _, child, _ = next(line for line in parent.stderr if "hanging" in line).split()
        parent.kill()

    def is_running():
        try:
            return ") Z" not in Path(f"/proc/{child}/stat").read_text()
        except OSError:
            return False

    deadline = time.monotonic() + 10
    while is_running() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_running()
