"""BentoML. A batched route takes and gives lists, so its bodies are wrapped in one."""

import os
import sys

os.environ["BENTOML_DO_NOT_TRACK"] = "True"

import bentoml

from benchmarks.peers.sessions import BATCH, PORT, Dialogs, Json

OFF = {"enabled": False}


@bentoml.service(workers=1, metrics=OFF, monitoring=OFF, logging={"access": OFF})
class Service:
    def __init__(self) -> None:
        self.dialogs = Dialogs()

    @bentoml.api(batchable=True, max_batch_size=BATCH)
    async def predict(self, requests: list[Json]) -> list[Json]:
        return self.dialogs.answer(requests)


if __name__ == "__main__":
    serve = ["serve", f"{__spec__.name}:Service", "--host", "127.0.0.1", "--port", str(PORT)]
    os.execv(sys.executable, [sys.executable, "-m", "bentoml", *serve])
