"""The only module that imports onnxruntime, so that its telemetry is always off."""

import os
from collections.abc import Mapping
from typing import Any, TypeAlias

Session: TypeAlias = Any
"""An `onnxruntime.InferenceSession`. Its `run` releases the GIL and is safe on any thread."""

_ERRORS_ONLY = 3


def open_session(model: bytes, weights: Mapping[str, memoryview] | None = None) -> Session:
    """Load an ONNX model to run on its caller's thread; the shared pool adds the parallelism.

    `weights` stand in for the external files that the model names.
    """
    # The library reads this once, as it loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # the Windows build ignores that variable
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = _ERRORS_ONLY
    if weights:
        contents = [*weights.values()]
        options.add_external_initializers_from_files_in_memory(
            [*weights], contents, [*map(len, contents)]
        )
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
