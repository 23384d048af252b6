"""The cost of the socket: Deixis's server stack, sending each frame back unread."""

import uvicorn
from starlette.types import Receive, Scope, Send

from benchmarks.peers.sessions import PORT
from deixis.service.process.worker import server_config
from deixis.service.settings import Settings


async def echo(scope: Scope, receive: Receive, send: Send) -> None:
    await receive()
    await send({"type": "websocket.accept"})
    while text := (await receive()).get("text"):
        await send({"type": "websocket.send", "text": text})


config = server_config(echo, Settings())
config.host, config.port = "127.0.0.1", PORT
uvicorn.Server(config).run()
