"""The dialogs whose states are in memory."""

from collections import OrderedDict

from deixis.service import metrics
from deixis.service.dialogs.dialog import Dialog


class Cache:
    """Drops the least recently changed dialogs to stay within `max_bytes`. Replay brings them back."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._bytes = 0
        self._dialogs: OrderedDict[str, tuple[Dialog, int]] = OrderedDict()

    def get(self, id: str) -> Dialog | None:
        held = self._dialogs.get(id)
        return held[0] if held else None

    def put(self, id: str, dialog: Dialog) -> None:
        self._remove(id)
        if dialog.states and (size := dialog.nbytes) <= self._max_bytes:
            self._dialogs[id] = dialog, size
            self._bytes += size
        while self._bytes > self._max_bytes:
            self._remove(next(iter(self._dialogs)))
        metrics.CACHE_BYTES.set(self._bytes)

    def drop(self, id: str) -> None:
        self._remove(id)
        metrics.CACHE_BYTES.set(self._bytes)

    def _remove(self, id: str) -> None:
        if held := self._dialogs.pop(id, None):
            self._bytes -= held[1]
