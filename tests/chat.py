"""A stand-in for a team's chat, on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG, HANG_UP = "hang", "hang up"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        chat = self.server
        chat.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        answer = chat.answers.pop(0) if chat.answers else 200
        if answer == HANG:
            chat.released.wait(60)
        elif answer != HANG_UP:
            status, retry_after = answer if isinstance(answer, tuple) else (answer, "")
            self.send_response(status)
            self.send_header("Retry-After", retry_after)
            self.end_headers()

    def log_message(self, *arguments):
        pass


class Chat(ThreadingHTTPServer):
    """It refuses until it is `listening`. Then it gives its `answers` in turn, and then 200."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://127.0.0.1:{self.server_port}/secret-path"
        self.bodies, self.answers, self.released = [], [], threading.Event()

    @contextmanager
    def listening(self):
        self.server_activate()
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        try:
            yield self
        finally:
            self.released.set()
            self.shutdown()
