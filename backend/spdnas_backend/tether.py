"""`python -m tether MODULE ARGS...` runs a module that stops when its stdin closes.

The launcher holds the other end, so its children go with it even when it is killed outright.
"""

import os
import runpy
import signal
import sys
import threading


def _stop_with_the_launcher() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_with_the_launcher, daemon=True).start()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
