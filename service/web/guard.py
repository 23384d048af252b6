"""Who may call: the API key, and which web pages."""

import hmac
import re
from collections.abc import Mapping, Sequence
from urllib.parse import unquote_to_bytes

from deixis.service.errors import Refusal
from deixis.service.settings import Settings

# What a browser must load before its user can type a key, and the probes.
PUBLIC = re.compile(r"/(|healthz|readyz|docs|openapi\.json|v1/samples|(docs|playground|samples)/.*)")
PROBES = ("/healthz", "/readyz")
# Names that a stranger's DNS cannot point here: addresses, localhost, and those without a dot.
LOCAL_HOST = re.compile(r"([\d.]+|\[[\da-f:.]+\]|[\w-]*|[\w.-]+\.localhost|host\.docker\.internal)(:\d+)?")


class Guard:
    def __init__(self, settings: Settings) -> None:
        self._key = settings.api_key.encode()
        self._origins = frozenset(settings.origins)
        self._hosts = {_name(origin.partition("://")[2]) for origin in self._origins}

    def admit(self, path: str, headers: Mapping[bytes, bytes], subprotocols: Sequence[str] = ()) -> None:
        host = headers.get(b"host", b"").decode("latin-1").lower()
        if b"origin" in headers:
            self._check_origin(headers[b"origin"].decode("latin-1").lower(), host, headers)
        if self._key:
            has_key = hmac.compare_digest(_offered_key(headers, subprotocols), self._key)
            if not has_key and not PUBLIC.fullmatch(path):
                raise Refusal("unauthorized", "a valid API key is needed: send Authorization: Bearer KEY")
        elif path not in PROBES:
            self._check_host(host)

    def allows(self, origin: bytes | None) -> bool:
        """Whether --allow-origin covers it."""
        return origin is not None and not self._origins.isdisjoint((origin.decode("latin-1").lower(), "*"))

    def _check_origin(self, origin: str, host: str, headers: Mapping[bytes, bytes]) -> None:
        same = origin.partition("://")[2] == host or headers.get(b"sec-fetch-site") == b"same-origin"
        if not same and not self.allows(headers[b"origin"]):
            raise Refusal("forbidden_origin", f"pages from {origin:.100} may not call; see --allow-origin")

    def _check_host(self, host: str) -> None:
        """Without a key, a page could pass as same-origin by pointing its own name at this machine."""
        if not LOCAL_HOST.fullmatch(host) and _name(host) not in self._hosts and "*" not in self._origins:
            advice = "set DEIXIS_API_KEY, or name its origin with --allow-origin"
            raise Refusal("forbidden_host", f"to serve under the name {host:.100}, {advice}")


def _offered_key(headers: Mapping[bytes, bytes], subprotocols: Sequence[str]) -> bytes:
    if len(subprotocols) > 1 and subprotocols[0] == "bearer":
        return unquote_to_bytes(subprotocols[1])  # a browser refuses / and = there
    scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
    return key.strip() if scheme.lower() == b"bearer" else b""


def _name(host: str) -> str:
    return host.partition(":")[0]
