"""The only module that imports onnxruntime, so that its telemetry is always off."""

import os
from typing import Any, TypeAlias

Session: TypeAlias = Any
"""An `onnxruntime.InferenceSession`. Its `run` releases the GIL and is safe on any thread."""

_ERRORS_ONLY = 3


def open_session(model: bytes) -> Session:
    """Load an ONNX model to run on its caller's thread; the shared pool adds the parallelism."""
    # The library reads this once, as it loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = _ERRORS_ONLY
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
