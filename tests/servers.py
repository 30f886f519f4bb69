"""Servers that the tests start on loopback, and stop."""

import contextlib
import os
import signal
import socket
import subprocess
import time


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, what, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Process:
    """A process with all that it starts."""

    def __init__(self, command, log, port=None, **options):
        self.command, self.log, self.port, self.options = (
            list(map(str, command)),
            log,
            port,
            options,
        )

    def start(self):
        with self.log.open("w") as log:
            self.popen = subprocess.Popen(
                self.command, stdout=log, stderr=log, start_new_session=True, **self.options
            )
        if self.port:
            wait_for(lambda: is_listening(self.port), self.command[0])
        return self

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()

    def finish(self):
        return self.popen.wait(900), self.log.read_text()

    __enter__ = start

    def __exit__(self, *error):
        self.kill()
