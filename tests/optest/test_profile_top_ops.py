from collections import Counter

from opdiff.optest.from_profile import case_from_call, why_untestable
from opdiff.optest.options import RunOptions
from opdiff.optest.suite import run_suite
from opdiff.profile.loading import load_profile


def top_calls(path, count):
    """The ops that own the most device time, each with its costliest inputs."""
    profile = load_profile(path)
    work, ops = profile.work, profile.ops
    by_op, by_call = Counter(), Counter()
    for owner, time in zip(work.owner.tolist(), (work.end - work.start).tolist(), strict=True):
        if owner >= 0:
            name = profile.strings[ops.name[owner]]
            by_op[name] += time
            by_call[name, profile.inputs[ops.inputs[owner]]] += time
    costliest = dict(call for call, _ in reversed(by_call.most_common()))
    return [(name, costliest[name]) for name, _ in by_op.most_common(count)]


def test_the_top_ten_ops_of_bert_run_on_the_cpu(corpus):
    calls = top_calls(corpus / "kineto/bert-h100.json.gz", 10)
    assert [why_untestable(*call) for call in calls] == [None] * 10
    cases = [case_from_call(name, inputs, name) for name, inputs in calls]
    results = run_suite(cases, RunOptions(repeats=1)).cases
    assert {one.name: one.message for one in results if one.status != "passed"} == {}
    assert all(one.accuracy and one.timing for one in results)
    assert "aten::_flash_attention_forward" in [one.name for one in results]
