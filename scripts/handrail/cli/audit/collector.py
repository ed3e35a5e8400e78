"""An OTLP receiver over HTTP, as the standard `OTEL_*` variables describe it."""

from __future__ import annotations

import gzip
import json
import os
import urllib.request
from typing import Any
from urllib.parse import unquote

import click
import urllib3

from handrail import __version__
from handrail.core.events import Json
from handrail.core.text import printable

DEFAULT_ENDPOINT = "http://localhost:4318"
LOGS_PATH = "/v1/logs"
RETRIES = 3
_LONGEST_WAIT_SECONDS = 30


class ExportError(click.ClickException):
    """The settings are wrong, or the collector did not take a request."""


class RejectedError(ExportError):
    """The collector will never take this request, for what it contains or for its size."""


class _Retry(urllib3.Retry):
    def get_retry_after(self, response: urllib3.BaseHTTPResponse) -> float | None:
        return min(super().get_retry_after(response) or 0, _LONGEST_WAIT_SECONDS)


class Collector:
    def __init__(self, endpoint: str = "") -> None:
        self.url = logs_url(endpoint)
        address = _parsed(self.url)
        self.name = printable(address._replace(auth=None, query=None).url)  # either part may hold a credential
        if _setting("PROTOCOL") not in ("", "http/json", "http/protobuf"):
            raise ExportError(
                f"the OTLP protocol is set to {_setting('PROTOCOL')!r}, but handrail sends over HTTP. Set "
                "OTEL_EXPORTER_OTLP_LOGS_PROTOCOL=http/json and name the collector's HTTP port, usually 4318."
            )
        if _setting("COMPRESSION") not in ("", "none", "gzip"):
            raise ExportError("OTEL_EXPORTER_OTLP_COMPRESSION must be gzip or none.")
        if not (milliseconds := _setting("TIMEOUT") or "10000").isdecimal():
            raise ExportError("OTEL_EXPORTER_OTLP_TIMEOUT must be a number of milliseconds.")
        self._compress = _setting("COMPRESSION") == "gzip"
        self._headers = urllib3.HTTPHeaderDict(_credentials(address, "basic_auth"))
        self._headers.update({"User-Agent": f"handrail/{__version__}"})
        self._headers.update(pairs(_setting("HEADERS"), "OTEL_EXPORTER_OTLP_HEADERS"))
        self._headers.update({"Content-Type": "application/json"})
        if self._compress:
            self._headers["Content-Encoding"] = "gzip"
        self._pool = _pool(address, int(milliseconds) / 1000 or None)

    def send(self, request: Json) -> tuple[int, str]:
        """Deliver a request. Returns how many of its records the collector rejected for good, and why."""
        body = json.dumps(request).encode()
        body = gzip.compress(body) if self._compress else body
        try:
            response = self._pool.request("POST", self.url, body=body, headers=self._headers, redirect=False)
        except urllib3.exceptions.HTTPError as error:
            raise ExportError(f"cannot reach {self.name}: {_cause(error)}") from None
        answer = response.data.decode(errors="replace")
        if not 200 <= response.status < 300:
            kind = RejectedError if response.status in (400, 413, 422) else ExportError
            raise kind(f"{self.name} answered {response.status}: {printable(answer or response.reason or '', 300)}")
        if "html" in response.headers.get("Content-Type", ""):
            raise ExportError(f"{self.name} answered with a web page, so it is no OTLP receiver.")
        try:
            partial = json.loads(answer)["partialSuccess"]
            return int(partial["rejectedLogRecords"]), printable(str(partial.get("errorMessage", "")), 300)
        except (ValueError, LookupError, TypeError):
            return 0, ""


def logs_url(endpoint: str) -> str:
    if not endpoint and (exact := os.environ.get("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", "").strip()):
        return exact
    base = endpoint or os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT", "").strip() or DEFAULT_ENDPOINT
    address, mark, query = base.partition("?")
    return address.rstrip("/").removesuffix(LOGS_PATH) + LOGS_PATH + mark + query


def pairs(text: str, variable: str) -> dict[str, str]:
    """A list such as `a=1,b=two%20words`. An error never shows it, since it may hold a credential."""
    items = [item.partition("=") for item in text.split(",") if item.strip()]
    found = {unquote(name).strip(): unquote(value).strip() for name, _, value in items}
    has_bad_header = variable.endswith("HEADERS") and not all(_is_header(*pair) for pair in found.items())
    if has_bad_header or not all(name.strip() and equals for name, equals, _ in items):
        raise ExportError(f"{variable} must be a list of the form name=value,name=value.")
    return found


def _is_header(name: str, value: str) -> bool:
    return (name + value).isascii() and (name + value).isprintable() and not set(name) & set(" :")


def _setting(name: str) -> str:
    values = (os.environ.get(f"OTEL_EXPORTER_OTLP_{signal}{name}", "").strip() for signal in ("LOGS_", ""))
    return next(filter(None, values), "")


def _parsed(url: str) -> urllib3.util.Url:
    try:
        address = urllib3.util.parse_url(url)
    except ValueError:
        address = urllib3.util.Url()
    if address.scheme not in ("http", "https") or not address.host:
        raise ExportError("the endpoint must be a URL that starts with http:// or https://.")
    return address


def _credentials(address: urllib3.util.Url, header: str) -> dict[str, str]:
    options: dict[str, Any] = {header: unquote(address.auth)} if address.auth else {}
    return urllib3.make_headers(**options)


def _pool(address: urllib3.util.Url, timeout: float | None) -> urllib3.PoolManager:
    options: dict[str, Any] = {
        "timeout": timeout,
        "retries": _Retry(
            total=RETRIES,
            other=0,
            allowed_methods=["POST"],
            status_forcelist=(429, 502, 503, 504),
            backoff_factor=0.5,
            raise_on_status=False,
        ),
    }
    for option, name in (("ca_certs", "CERTIFICATE"), ("cert_file", "CLIENT_CERTIFICATE"), ("key_file", "CLIENT_KEY")):
        if path := _setting(name):
            if not os.path.isfile(path):
                raise ExportError(f"OTEL_EXPORTER_OTLP_{name} names {printable(path)}, which is no file.")
            options[option] = path
    proxy = urllib.request.getproxies().get(address.scheme or "")
    is_local = address.host in ("localhost", "127.0.0.1", "[::1]")
    if not proxy or is_local or urllib.request.proxy_bypass(address.host or ""):
        return urllib3.PoolManager(**options)
    through = _parsed(proxy if "://" in proxy else f"http://{proxy}")
    return urllib3.ProxyManager(through.url, proxy_headers=_credentials(through, "proxy_basic_auth"), **options)


def _cause(error: BaseException) -> str:
    """The innermost error, which is the system's own. The outer ones repeat the URL."""
    while error.__cause__:
        error = error.__cause__
    return printable(str(error), 300)
