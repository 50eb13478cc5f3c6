"""Case, result and data files that parse, but hold what nothing else expects."""

import json
import warnings

import numpy as np
import pytest

from opdiff.catalog.tensors import Inputs
from opdiff.core.errors import InputError
from opdiff.optest.cases.from_profile import why_untestable
from opdiff.optest.cases.literals import parse_literal
from opdiff.optest.cases.model import Case, CaseFiles
from opdiff.optest.cases.reading import read_cases
from opdiff.optest.cases.values import ColumnError
from opdiff.optest.data.array_files import read_array
from opdiff.optest.execution.pt_files import read_pt
from opdiff.optest.reports.exports import as_csv
from opdiff.optest.ttk.results import import_ttk_results
from opdiff.optest.ttk.rows import ttk_row


def test_a_word_in_place_of_shapes_is_refused():
    with pytest.raises(ColumnError, match=r"input_ori_shapes.*not a shape"):
        ttk_row(Case("a", "add", "kernel", row={"input_ori_shapes": "word"}), CaseFiles())


def test_deep_json_is_refused(tmp_path):
    path = tmp_path / "cases.json"
    path.write_text('[{"api": "torch.add", "tolerances": ' + "[" * 600 + "]" * 600 + "}]")
    with pytest.raises(InputError, match="nested more than"):
        read_cases(path)


def test_half_a_surrogate_pair_is_replaced_everywhere(tmp_path):
    path = tmp_path / "cases"
    row = {"api_name": "torch.add", "testcase_name": "a\ud800"}
    path.write_text(json.dumps([row, {"api": "torch.add", "attributes": {"\udc00": "😀\ud800"}}]))
    first, second = read_cases(path)
    assert (first.name, second.attributes) == ("a?", {"?": "😀?"})
    path.write_text(
        "api_name,precision_status,precision,precision_metrics\n"
        "torch.add,PASS,100%,{0: {'standard': '\\ud800'}}\n"
    )
    assert b",?," in as_csv(import_ttk_results(path))


def test_a_cell_does_not_make_python_warn():
    with warnings.catch_warnings(action="error"):
        assert parse_literal(r"'C:\data'") == r"C:\data"


def test_an_impossible_recorded_shape_makes_no_case():
    inputs = Inputs(json.dumps([[2**62] * 300]), '["float32"]', "", "")
    assert "unreadable" in str(why_untestable("aten::take", inputs))


@pytest.mark.parametrize(
    "header",
    [
        "{'descr': '<f4', 'fortran_order': False, 'shape': (2,",
        "{'descr': (), 'fortran_order': False, 'shape': (2,)}",
        f"{{'descr': '<f4', 'fortran_order': False, 'shape': ({2**70},)}}",
        f"{{'descr': 'V0', 'fortran_order': False, 'shape': ({2**50},)}}",
        pytest.param(
            "{'descr': '<f4', 'fortran_order': False, 'shape': (2,)}".ljust(6000), id="long"
        ),
    ],
)
def test_a_damaged_npy_header_is_refused(tmp_path, header):
    path = tmp_path / "a.npy"
    path.write_bytes(
        b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header.encode() + bytes(8)
    )
    with pytest.raises(ValueError, match="damaged"):
        read_array(path, "float32", (2,), read_pt)


def test_an_npy_file_in_column_order_is_read(tmp_path):
    array = np.arange(6, dtype=np.float32).reshape(2, 3).T
    np.save(tmp_path / "a.npy", array)
    found = read_array(tmp_path / "a.npy", "float32", (3, 2))
    assert (found.tolist(), found.flags.c_contiguous) == (array.tolist(), True)


def test_odd_pt_content_is_read_or_refused(tmp_path):
    import torch

    path = tmp_path / "a.pt"
    torch.save(torch.tensor([1 + 2j]).conj().imag, path)  # a negated view with a stride of 2
    assert read_array(path, "float32", (1,), read_pt).tolist() == [-2]
    endless = {"ttk_raw_bytes": torch.ones(1), "ttk_shape": [float("inf")]}
    for content in (b"abcd", torch.ones(1, device="meta"), endless):
        torch.save(content, path)
        with pytest.raises(ValueError, match=r"damaged|neither"):
            read_array(path, "float32", (1,), read_pt)
