"""A real FTP server on loopback, which notes the commands that it is given."""

import threading

from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer


class FtpSite:
    """Serves a folder, to anyone unless there is a `password`. It does not know the commands in `lacks`."""

    def __init__(self, folder, address="127.0.0.1", password=None, lacks=(), **options):
        class Handler(FTPHandler):
            authorizer, auth_failed_timeout = DummyAuthorizer(), 0
            proto_cmds = {name: spec for name, spec in FTPHandler.proto_cmds.items() if name not in lacks}  # noqa: RUF012

            def pre_process_command(handler, line, *rest):
                self.commands.append(line)
                super().pre_process_command(line, *rest)

        folder.mkdir(exist_ok=True)
        self.folder, self.commands, self._closed = folder, [], threading.Event()
        if password:
            Handler.authorizer.add_user("bot", password, str(folder))
        else:
            Handler.authorizer.add_anonymous(str(folder))
        self.handler = type("Handler", (Handler,), options)
        self._server = FTPServer((address, 0), self.handler, ioloop=IOLoop())
        self.host = f"{address}:{self._server.address[1]}"
        self.url = f"ftp://{self.host}"
        threading.Thread(target=self._serve, daemon=True).start()

    def write(self, name, text):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def given(self, command):
        return [line.partition(" ")[2] for line in self.commands if line.startswith(command)]

    def close(self):
        self._closed.set()

    def _serve(self):
        while not self._closed.is_set():
            self._server.ioloop.loop(0.05, blocking=False)
        self._server.close_all()
