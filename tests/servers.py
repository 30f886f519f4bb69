"""Servers that the tests start on loopback, and stop."""

import base64
import contextlib
import hmac
import os
import random
import signal
import socket
import subprocess
import time
import urllib.parse
import urllib.request

AZURE_ACCOUNT, AZURE_KEY = "testaccount", base64.b64encode(b"testsecret123").decode()


# Below those that the system hands out, one of which Spark could take before a server has started.
_PORTS = iter(random.SystemRandom().sample(range(20_000, 32_768), 1000))


def free_port():
    return next(port for port in _PORTS if not is_listening(port))


def wait_for(condition, what, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def azure_sas_token(permissions):
    """Return a SAS token for the whole of the tests' account."""
    fields = {"sp": permissions, "ss": "b", "srt": "sco", "se": "2100-01-01", "sv": "2019-12-12"}
    signed = "{}\n{sp}\n{ss}\n{srt}\n\n{se}\n\n\n{sv}\n".format(AZURE_ACCOUNT, **fields)
    signature = hmac.digest(base64.b64decode(AZURE_KEY), signed.encode(), "sha256")
    return urllib.parse.urlencode(fields | {"sig": base64.b64encode(signature)})


def create_container(endpoint, name, is_public=False):
    """Create a container in Azurite, which obstore has no call for."""
    url = f"{endpoint}/{name}?restype=container&{azure_sas_token('wc')}"
    headers = {"x-ms-blob-public-access": "container"} if is_public else {}
    urllib.request.urlopen(urllib.request.Request(url, headers=headers, method="PUT")).close()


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
