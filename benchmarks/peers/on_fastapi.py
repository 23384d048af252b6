"""Plain FastAPI. The handlers are async, which is faster here than its thread pool."""

import orjson
import uvicorn
from fastapi import FastAPI, Request, Response, WebSocket

from benchmarks.peers.sessions import PORT, Dialogs, Listener

app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False})
dialogs = Dialogs()


@app.post("/predict")
async def predict(request: Request) -> Response:
    [reply] = dialogs.answer([orjson.loads(await request.body())])
    return Response(orjson.dumps(reply), media_type="application/json")


@app.websocket("/v1/stream")
async def stream(socket: WebSocket) -> None:
    await socket.accept()
    listener = Listener()
    async for text in socket.iter_text():
        await socket.send_text(orjson.dumps(listener.hear(orjson.loads(text))).decode())


uvicorn.run(app, host="127.0.0.1", port=PORT, ws="websockets-sansio", log_level="warning", access_log=False)
