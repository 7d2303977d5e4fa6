"""Stops a local cluster and removes its files if the process that started it dies without doing so.

It runs as a script, `watchdog.py PARENT_PID DIRECTORY`, and leads the process group that the nodes join.
"""

import os
import shutil
import signal
import sys
import time


def watch_parent(parent_pid: int, directory: str) -> None:
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    while os.getppid() == parent_pid:
        time.sleep(0.2)
    process_group = os.getpgrp()
    # A group leader cannot call setsid, so a child leaves the group and survives the signal.
    if os.fork() == 0:
        os.setsid()
        os.killpg(process_group, signal.SIGKILL)
        time.sleep(0.5)
        shutil.rmtree(directory, ignore_errors=True)
    else:
        os.wait()


if __name__ == "__main__":
    watch_parent(int(sys.argv[1]), sys.argv[2])
