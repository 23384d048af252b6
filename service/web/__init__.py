"""The ASGI application: who may call, how bodies are read, and the routes."""
