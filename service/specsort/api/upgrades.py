"""Answer in HTTP/1.1 a request that offers another protocol, as Java's client does by default.

Uvicorn's parser stops after the head of such a request, and the route would get an empty body.
"""

from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class WithoutUpgrades(HttpToolsProtocol):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.parser = _Parser(self)

    def _should_upgrade(self) -> bool:
        """So uvicorn starts nothing at the first reading of the head."""
        return True


class _Parser(httptools.HttpRequestParser):
    """Reads the request again without its offer."""

    def __init__(self, protocol: HttpToolsProtocol) -> None:
        super().__init__(protocol)
        self.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn does
        self._protocol = protocol

    def feed_data(self, data: Any) -> None:
        protocol, parser = self._protocol, self
        while True:
            try:
                return super(_Parser, parser).feed_data(data)
            except httptools.HttpParserUpgrade as stop:
                headers = [b": ".join(header) for header in protocol.headers if header[0] != b"upgrade"]
                if len(headers) == len(protocol.headers):
                    raise httptools.HttpParserError("CONNECT is for proxies.") from None
                first = b"%b %b HTTP/%b" % (
                    parser.get_method(),
                    protocol.url,
                    parser.get_http_version().encode(),
                )
                data = b"\r\n".join([first, *headers, b"", data[stop.args[0] :]])
                # After `Connection: close`, the old one would take no more.
                protocol.parser = parser = _Parser(protocol)
