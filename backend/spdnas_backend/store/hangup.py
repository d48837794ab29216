"""A closed terminal stops a server in order, so that it removes its temporary files."""

import signal


def stop_on_hangup() -> None:
    signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
