"""Python exits while daemon threads are inside calls."""

import subprocess
import sys

import pytest

THREADS = """
import threading
import sheaf
code, started = sheaf.Code(4, 2), threading.Barrier(5)
def repeat(call):
    call()
    started.wait()
    while True:
        call()
for call in (
    lambda: sheaf.reduce(stack),
    lambda: sheaf.sum(stack),
    lambda: code.encode(stack),
    lambda: sheaf.quantize(stack, "mxint8"),
):
    threading.Thread(target=repeat, args=[call], daemon=True).start()
started.wait()
"""


def run(program):
    ran = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=60
    )
    return ran.returncode, ran.stdout, ran.stderr


@pytest.mark.parametrize(
    "setup",
    [
        "import numpy; stack = numpy.ones((4, 64), 'f')",
        "import numpy; stack = numpy.ones((4, 1 << 22), 'f')",
        "import torch; stack = torch.ones(4, 64)",
        # The package's own handler is gone, as if a call had outlasted its wait.
        "import atexit, numpy, sheaf; atexit._clear(); stack = numpy.ones((4, 1 << 18), 'f')",
    ],
)
def test_exit_is_clean(setup):
    assert run(setup + THREADS) == (0, "", "")


def test_an_exit_handler_may_wait_for_a_thread_that_calls():
    program = """
import atexit, threading
def finish():
    thread_may_call.set()
    thread.join()
    print(sheaf.reduce([b"\\1", b"\\1"]))
atexit.register(finish)
import sheaf
thread_may_call = threading.Event()
def work():
    thread_may_call.wait()
    print(sheaf.reduce([b"\\1"]))
thread = threading.Thread(target=work, daemon=True)
thread.start()
"""
    assert run(program) == (0, "[1]\n[2]\n", "")


def test_a_forked_child_does_not_wait_for_its_parents_threads():
    program = """
import os, sys, time, warnings
warnings.simplefilter("ignore")
start = time.monotonic()
if os.fork() == 0:
    sys.exit()
print(os.wait()[1], time.monotonic() - start < 4)
"""
    setup = "import numpy; stack = numpy.ones((4, 1 << 20), 'f')"
    assert run(setup + THREADS + program) == (0, "0 True\n", "")
