"""On PYTHONPATH, makes a process see no PyTorch."""

import sys

sys.modules["torch"] = None
