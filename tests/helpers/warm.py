"""Starts `unseen` and notebook kernels as forks of one process that has imported the large packages.

Those imports are half of a smoke stage's time. Of `unseen`, only the fingerprints' parser is imported ahead.
`warm.py SOCKET` is that process, and `warm.py SOCKET MODULE ARGUMENT...` stands in for `python -m MODULE ARGUMENT...`.
"""

import json
import os
import socket
import sys


def serve(address):
    import gc
    import importlib
    import runpy
    import socketserver
    import threading
    import traceback
    from pathlib import Path

    class Fork(socketserver.BaseRequestHandler):
        def handle(self):
            message, streams, *_ = socket.recv_fds(self.request, 1 << 20, 3)
            sys.argv, folder, environment = json.loads(message)
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
            os.chdir(folder)
            os.environ.clear()
            os.environ.update(environment)
            os.environ.pop("JPY_PARENT_PID", None)  # A fork ends with its stand-in, which is not its parent.
            threading.Thread(target=lambda: (self.request.recv(1), os._exit(1)), daemon=True).start()
            sources = sys.modules["unseen"]._SOURCES  # A new process would find the files as they are now.
            sources.update({path: Path(path).read_bytes() for path in sources})
            status = 0
            try:
                runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
            except SystemExit as end:
                status = end.code or 0
            except BaseException:
                traceback.print_exc()
                status = 1
            sys.stdout.flush()
            sys.stderr.flush()
            self.request.send(bytes([status]))

    class Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
        pass

    for name in os.environ["WARM_MODULES"].split():
        importlib.import_module(name)
    kernel = [sys.executable, "-I", "-S", __file__, address, "ipykernel_launcher", "-f", "{connection_file}"]
    importlib.import_module("ipykernel.kernelspec").make_ipkernel_cmd = lambda **options: kernel
    fingerprints = importlib.import_module("unseen.fingerprints")
    fingerprints._distributions()
    for source in fingerprints._SOURCES.values():  # It remembers each by its text, so an edited file is parsed anew.
        fingerprints._parse(source)
    gc.freeze()
    with Server(address, Fork) as server:
        threading.Thread(target=lambda: (os.read(0, 1), os._exit(0)), daemon=True).start()  # It ends with the tests.
        print("ready", flush=True)
        server.serve_forever()


def stand_in(address, *arguments):
    with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM) as line:
        line.connect(address)
        socket.send_fds(line, [json.dumps([arguments, os.getcwd(), dict(os.environ)]).encode()], [0, 1, 2])  # noqa: PTH109
        return (line.recv(1) or b"\1")[0]


if __name__ == "__main__":
    sys.exit((stand_in if sys.argv[2:] else serve)(*sys.argv[1:]))
