"""The addresses of downloads, the requests for them, and the errors that explain a failed request."""

import base64
import http.client
import os
import re
import ssl
import urllib.error
import urllib.request
from functools import cache
from urllib.parse import unquote, urlsplit

from rich import filesize

from tfwizard.answers.connection import CA_VARIABLES
from tfwizard.answers.secrets import with_quoted_password, without_logins
from tfwizard.checkout.bazel_flags import RELEASES_URL
from tfwizard.codes import Code
from tfwizard.decide.compat.tool_packages import DownloadSite
from tfwizard.errors import TfwizardError
from tfwizard.system import read_optional

MIRROR_VARIABLES: dict[DownloadSite, str] = {
    "conda-forge": "TFWIZARD_CONDA_MIRROR",
    "cuda": "TFWIZARD_NVIDIA_MIRROR",
    "cudnn": "TFWIZARD_NVIDIA_MIRROR",
    "bazel": "BAZELISK_BASE_URL",
}
#: What a request can raise.
ERRORS = (OSError, ValueError, http.client.HTTPException)
#: A server that never stops sending would otherwise fill the disk or the memory.
LARGEST_OF_UNKNOWN_SIZE = 1 << 30
_NVIDIA_URL = "https://developer.download.nvidia.com/compute"
_TIMEOUT_SECONDS = 30


def base_url(origin: DownloadSite) -> str:
    return with_quoted_password(_named_url(origin))


def _named_url(origin: DownloadSite) -> str:
    mirror = os.environ.get(MIRROR_VARIABLES[origin], "").strip().rstrip("/")
    if origin == "bazel":
        return mirror or RELEASES_URL
    if origin == "conda-forge":
        return mirror or _conda_forge_url()
    return f"{mirror or _NVIDIA_URL}/{origin}/redist"


def _conda_forge_url() -> str:
    """Return conda-forge's address, under the user's `channel_alias` if conda has one set."""
    settings = read_optional(os.environ.get("CONDARC") or os.path.expanduser("~/.condarc"))
    aliases = [os.environ.get("CONDA_CHANNEL_ALIAS"), *re.findall(r"(?m)^channel_alias: *['\"]?([^\s'\"]+)", settings)]
    if alias := next(filter(None, aliases), None):
        return f"{alias.rstrip('/')}/conda-forge"
    from rattler import Channel

    return Channel("conda-forge").base_url.rstrip("/")


def ca_files() -> tuple[str, ...]:
    named = (os.environ.get(name, "") for name in CA_VARIABLES)
    return tuple(dict.fromkeys(filter(os.path.isfile, named)))


@cache
def _tls(files: tuple[str, ...]) -> ssl.SSLContext:
    context = ssl.create_default_context()
    for file in files:
        try:
            context.load_verify_locations(file)
        except OSError:
            remedy = f"Name a file of PEM certificates in {' or '.join(CA_VARIABLES[:2])}."
            message = f"No certificate can be read from {file}."
            raise TfwizardError(message, remedy, code=Code.DOWNLOAD_TLS_UNTRUSTED) from None
    return context


def open_url(url: str, headers: dict[str, str] | None = None) -> http.client.HTTPResponse:
    address = urlsplit(url)
    login, _, host = address.netloc.rpartition("@")
    request = urllib.request.Request(address._replace(netloc=host).geturl(), headers=headers or {})
    request.add_header("User-Agent", "tfwizard")
    if login:
        request.add_unredirected_header("Authorization", f"Basic {base64.b64encode(unquote(login).encode()).decode()}")
    proxies = urllib.request.getproxies()
    if "all" in proxies:
        proxies = dict.fromkeys(("http", "https"), proxies["all"]) | proxies
    handlers = urllib.request.ProxyHandler(proxies), urllib.request.HTTPSHandler(context=_tls(ca_files()))
    response: http.client.HTTPResponse = urllib.request.build_opener(*handlers).open(request, timeout=_TIMEOUT_SECONDS)
    return response


def read_url(url: str) -> bytes:
    """Read a file whose size is not known beforehand."""
    content = bytearray()
    with open_url(url) as response:
        while piece := response.read(1 << 20):
            content += piece
            if len(content) > LARGEST_OF_UNKNOWN_SIZE:
                raise ValueError(f"it is longer than {filesize.decimal(LARGEST_OF_UNKNOWN_SIZE)}")
        if response.length:
            raise ConnectionError("the connection broke off")
    return bytes(content)


def download_error(origin: DownloadSite, url: str, error: Exception) -> TfwizardError:
    """Return the error for a failed download: a proxy wants a password, a certificate is untrusted, or no route."""
    cause = error if isinstance(error, urllib.error.HTTPError) else getattr(error, "reason", error)
    start = f"Cannot download {without_logins(url)}"
    if re.match("(HTTP Error|Tunnel connection failed:) 407", str(cause)):
        remedy = "Put your login in the proxy's address, as in https_proxy=http://USER:PASSWORD@HOST:PORT."
        return TfwizardError(f"{start}: the proxy wants a password.", remedy, code=Code.PROXY_NEEDS_PASSWORD)
    if isinstance(cause, ssl.SSLCertVerificationError):
        remedy = "If your company signs its own certificates, name its CA file in SSL_CERT_FILE."
        message = f"{start}: its certificate is not trusted ({cause.verify_message})."
        return TfwizardError(message, remedy, code=Code.DOWNLOAD_TLS_UNTRUSTED)
    remedy = f"Check the network and https_proxy, or set {MIRROR_VARIABLES[origin]} to a mirror."
    if origin == "bazel":
        remedy = (
            "Set BAZELISK_BASE_URL to a mirror, or name a Bazel in bazel.path. "
            "From Bazel 3 on, bazel.source = conda-forge works too."
        )
    return TfwizardError(f"{start}: {without_logins(str(cause))}.", remedy, code=Code.DOWNLOAD_UNREACHABLE)


def is_temporary(error: Exception) -> bool:
    """Say whether an error is worth an immediate retry, as a server's trouble or a broken connection is."""
    if isinstance(error, urllib.error.HTTPError):
        return error.code >= 500 or error.code == 429
    return isinstance(error, ConnectionError | TimeoutError | ssl.SSLError | http.client.HTTPException)
