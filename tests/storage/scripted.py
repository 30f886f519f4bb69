"""A store that misbehaves on cue: a server on loopback that gives the replies of a script."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

BODY = b"0123456789"


class ScriptedServer(ThreadingHTTPServer):
    """Gives each of `replies` in turn, and then BODY.

    A reply is "drop", "cut", (status, body) or (status, body, headers).
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.replies = []
        self.requests, self.paths, self.headers = [], [], []  # the method, path and headers of each
        self.waits = []  # the seconds that the client would have slept


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self.command)
        self.server.paths.append(self.path)
        self.server.headers.append(self.headers)
        reply = self.server.replies.pop(0) if self.server.replies else (200, BODY)
        if reply == "drop":
            return
        status, body, *headers = (200, BODY) if reply == "cut" else reply
        usual = {
            "Content-Length": str(len(body)),
            "ETag": "e",
            "Last-Modified": "Thu, 01 Jan 2026 00:00:00 GMT",
            "Connection": "close",
        }
        self.send_response(status)
        for name, value in (usual | dict(*headers)).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[:4] if reply == "cut" else body)

    do_HEAD = do_GET = do_PUT = do_POST = do_DELETE = answer  # noqa: N815

    def log_message(self, *arguments):
        pass
