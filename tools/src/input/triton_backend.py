"""Builds a code object from Triton's LLVM IR, with Triton's own code generator.

Takes the kernel's metadata and the IR on standard input, separated by a NUL, and writes the code
object to standard output. Exits with 3 unless the Triton that wrote the IR is installed.
"""

import json
import sys
from importlib.util import find_spec

metadata_text, _, source = sys.stdin.buffer.read().decode().partition("\0")
metadata = json.loads(metadata_text)
if find_spec("triton") is None:
    sys.exit(3)

import triton  # noqa: E402

if triton.__version__ != metadata["triton_version"]:
    sys.exit(3)

from triton.backends.amd.compiler import HIPBackend, HIPOptions  # noqa: E402

options = HIPOptions(arch=metadata["arch"], enable_fp_fusion=metadata["enable_fp_fusion"])
output, sys.stdout = sys.stdout.buffer, sys.stderr
output.write(HIPBackend.make_hsaco(HIPBackend.make_amdgcn(source, {}, options), {}, options))
