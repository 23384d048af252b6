"""mosec. Its Rust front end runs beside one Python worker, since two could not share the dict."""

import os

import mosec
import orjson

from benchmarks.peers.sessions import BATCH, PORT, Dialogs, Json


class Worker(mosec.Worker):
    def __init__(self) -> None:
        super().__init__()
        self.dialogs = Dialogs()

    def deserialize(self, data: bytes) -> Json:
        return orjson.loads(data)

    def serialize(self, data: Json) -> bytes:
        return orjson.dumps(data)

    def forward(self, requests: Json | list[Json]) -> Json | list[Json]:
        return self.dialogs.answer(requests) if BATCH > 1 else self.dialogs.answer([requests])[0]


if __name__ == "__main__":
    os.environ.update(MOSEC_ADDRESS="127.0.0.1", MOSEC_PORT=str(PORT), MOSEC_LOG_LEVEL="warning")
    server = mosec.Server()
    server.append_worker(Worker, max_batch_size=BATCH, max_wait_time=1, route="/predict")  # its shortest wait
    server.run()
