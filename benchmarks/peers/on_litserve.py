"""LitServe."""

import litserve

from benchmarks.peers.sessions import BATCH, PORT, Dialogs, Json

BATCH_SECONDS = 0.01  # from 2 to 20 ms, with either of its queues, none was faster


class Api(litserve.LitAPI):
    def setup(self, device: str) -> None:
        self.dialogs = Dialogs()

    def predict(self, requests: list[Json]) -> list[Json]:
        return self.dialogs.answer(requests)


if __name__ == "__main__":
    api = Api(max_batch_size=BATCH, batch_timeout=BATCH_SECONDS)
    server = litserve.LitServer(api, accelerator="cpu")
    server.run(host="127.0.0.1", port=PORT, log_level="warning", generate_client_file=False)
