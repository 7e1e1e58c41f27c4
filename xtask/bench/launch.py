"""Usage: launch.py OUTPUT COMMAND... Prints the command's seconds and peak resident bytes.

A child's peak memory starts from its parent's, so the parent has to be as small as this one.
"""

import os
import sys
import time

if __name__ == "__main__":
    output = os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    started = time.perf_counter()
    # A fork would add the time to copy and discard this interpreter.
    to_output = [(os.POSIX_SPAWN_DUP2, output, 1)]
    child = os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ, file_actions=to_output)
    _, status, usage = os.wait4(child, 0)
    seconds = time.perf_counter() - started
    print(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
    if status:
        sys.exit(f"exit status {os.waitstatus_to_exitcode(status)}")
