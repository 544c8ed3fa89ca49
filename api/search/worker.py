"""A search process. It answers questions in order, and ends when the server closes its input, or dies."""

import gc
import os
import pickle
import select
import struct
import sys
import threading
import traceback

from invindex import FirkinError

LENGTH = struct.Struct("<Q")


def frame(message: object) -> bytes:
    """Pickle is safe here: both ends of the pipe are ours."""
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(body)) + body


def main() -> None:
    """The first message is the source. Each reply is an error and a result, and the first says that it is warm."""
    questions, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a user's ranker may print
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    source = None
    while head := questions.read(LENGTH.size):
        try:
            message = pickle.loads(questions.read(*LENGTH.unpack(head)))
            if source:
                reply = frame((None, source.answer(message)))
            else:
                source, reply = message, frame((None, None))
                source.warm_up()
                gc.freeze()  # a full collection would walk all of Numba, in the middle of a search
        except FirkinError as error:
            reply = frame((error, None))
        except Exception:
            reply = frame((RuntimeError(f"in a search process:\n{traceback.format_exc()}"), None))
        replies.write(reply)
        replies.flush()


def _end_with_the_server() -> None:
    """Even while compiling, or stuck in a search."""
    hang_up = select.poll()
    hang_up.register(sys.stdin, select.POLLHUP)
    hang_up.poll()
    os._exit(0)
