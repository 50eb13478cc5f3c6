"""An op has no kernel for the device, so its tensors go to the CPU and back."""

from opdiff.analysis.advice.examined import Examined, Found
from opdiff.core.columns import distinct
from opdiff.core.messages import Message


def find(run: Examined) -> Found | None:
    fell_back = run.outermost(run.fallbacks)
    if not run.count_ops(fell_back):
        return None
    change = run.scaling(fell_back, host=0, device=0)
    change.without_wait = run.waits_in(fell_back)
    names = [run.digest.strings[name] for name in distinct(run.ops.name[fell_back])[:4]]
    return Found(
        "cpu_fallback",
        Message("advice.cpu_fallback", count=run.count_ops(fell_back), names=names),
        Message("remedies.cpu_fallback"),
        Message("assumptions.cpu_fallback"),
        change,
        fell_back,
        least_share=0.01,
    )
