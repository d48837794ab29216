"""Stands before one of the tests' servers, and refuses requests or loses their replies."""

import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@contextmanager
def gateway(target):
    """A server whose `refusal(method, path, body)` may give a status and an S3 error's code.

    Where its `loses(method, path)` is true, the request is passed on, and the reply is not.
    """

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if refusal := server.refusal(self.command, self.path, body):
                status, code = refusal
                content = f"<Error><Code>{code}</Code><Message>No.</Message></Error>".encode()
                headers = [("Content-Length", str(len(content)))]
            else:
                with closing(HTTPConnection(urlsplit(target).netloc)) as link:
                    link.request(self.command, self.path, body, dict(self.headers))
                    reply = link.getresponse()
                    status, content = reply.status, reply.read()
                headers = [own for own in reply.getheaders() if own[0] != "Transfer-Encoding"]
            if server.loses(self.command, self.path):
                self.close_connection = True
                return
            self.send_response_only(status)
            for header in (*headers, ("Connection", "close")):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else content)

        do_GET = do_HEAD = do_PUT = do_POST = do_PATCH = do_DELETE = forward  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.refusal, server.url = lambda *_: None, f"http://127.0.0.1:{server.server_port}"
        server.loses = lambda *_: False
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
