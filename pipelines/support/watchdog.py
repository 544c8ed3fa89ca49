"""Telling a process that hangs from one that is only slow, which no fixed time limit can."""

import time

TICK = 0.5  # seconds between looks


class Watchdog:
    """A process makes progress if it runs or wakes, or waits only for a core or a disk."""

    def __init__(self, pid: int) -> None:
        self._pid, self._looked, self._idle = pid, time.monotonic(), 0.0
        self._counters: object = None

    def idle(self) -> float:
        """The seconds since it made progress. Ask often: they count by looks, so a pause of our own adds none."""
        if (now := time.monotonic()) - self._looked >= 0.9 * TICK:
            before, self._counters, self._looked = self._counters, self._read(), now
            self._idle = self._idle + TICK if before and before == self._counters else 0.0
        return self._idle

    def reset(self) -> None:
        self._counters, self._idle = None, 0.0

    def _read(self) -> object:
        """What any progress changes, or None if it is at work now."""
        import psutil

        try:
            with (process := psutil.Process(self._pid)).oneshot():
                if process.status() not in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
                    return process.cpu_times(), process.num_ctx_switches()
        except psutil.Error:  # it has just ended
            pass
        return None
