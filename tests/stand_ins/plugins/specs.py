"""A plugin for the runner's tests, with one declaration for each form."""

import os
import signal
import time

import numpy as np
import torch

__spec__ = {
    "torch.subtract": "Subtract",
    "torch.log": "Log",
    "torch.floor": "Floor",
    "torch.ceil": "Ceil",
    "torch.trunc": "Trunc",
    "torch.sigmoid": "Sigmoid",
    "torch.positive": "Function",
    "torch.clone": "Class",
    "Identity": "Function",
    "torch.tanh": "DottedTorch",
    "torch.sinh": "DottedNumpy",
    "torch.square": "Overwriting",
    "torch.erf": "Crashes",
    "torch.erfc": "Hangs",
}
__golden__ = {"e2e": {"torch.cosh": "cosh"}}
__input__ = {"e2e": {"torch.cosh": "zero"}}


def zero(x):
    x.zero_()


def cosh(x, testcase_name):
    assert testcase_name == "older_form"
    assert not x.any()
    return [torch.ones_like(x)]


class Subtract:
    class golden:  # noqa: N801
        def __init__(self, alpha):
            self.alpha = alpha

        def __call__(self, other, first):
            return [first - self.alpha * other]


class Log:
    def customize_inputs(x):  # noqa: N805
        assert "PLUGINS_MUST_NOT_RUN" not in os.environ
        x.abs_().add_(1)

    def golden(x):  # noqa: N805
        assert "PLUGINS_MUST_NOT_RUN" not in os.environ
        assert x.min() >= 1
        return [x.log()]


class Floor:
    @staticmethod
    def golden(x):
        return [x.floor() + 1]

    @staticmethod
    def pre_compare(output, golden):
        golden -= 1


class Ceil:
    @staticmethod
    def compare(output, golden):
        return [{"pass": False, "precision": "12%"}]


class Trunc:
    tolerance = {"float32": {"standard": "cosine"}}  # noqa: RUF012


class Sigmoid:
    tolerance = {"float32": {"standard": "cross_check"}}  # noqa: RUF012
    third_party = "torch.special.expit"


class SoftmaxV2TestSpec:
    @staticmethod
    def customize_inputs(x):
        return [np.zeros_like(x)]

    @staticmethod
    def golden(x, **metadata):
        assert isinstance(x, np.ndarray)
        assert metadata["input_dtypes"] == ("float32",)
        return [np.full_like(x, 1 / 3)]


class Function:
    @staticmethod
    def golden(x):
        return [x]


class Class:
    class golden:  # noqa: N801
        def __call__(self, x):
            return [x]


class DottedTorch:
    golden = "torch.tanh"


class DottedNumpy:
    golden = "numpy.sinh"


class Overwriting:
    @staticmethod
    def golden(x):
        squared = x * x
        x.zero_()
        return [squared]


class Crashes:
    @staticmethod
    def golden(x):
        os.kill(os.getpid(), signal.SIGKILL)


class Hangs:
    @staticmethod
    def golden(x):
        os.write(2, f"hanging {os.getpid()} {os.getpgrp()}\n".encode())
        time.sleep(600)
