"""Try whether the shared cache and the remote executor answer."""

import socket
from collections.abc import Iterator
from urllib.parse import urlsplit

from tfwizard.answers.secrets import REFERENCE, without_logins
from tfwizard.codes import Code
from tfwizard.decide.build import Build
from tfwizard.findings import Finding

_PORTS = {"http": 80, "https": 443, "grpc": 80, "grpcs": 443}


def reachable(build: Build) -> Iterator[Finding]:
    for key in ("bazel.remote_cache", "bazel.remote_executor"):
        if not (url := build.answers.get(key)):
            continue
        shown = without_logins(url)
        try:
            parts = urlsplit(REFERENCE.sub(lambda name: build.environ.get(name[1], ""), shown))
            socket.create_connection((parts.hostname, parts.port or _PORTS[parts.scheme]), timeout=3).close()
        except (OSError, ValueError) as error:
            # Bazel builds on without an HTTP cache. Without a gRPC one it stops, or does so in some versions.
            optional = url.startswith("http")
            yield Code.REMOTE_UNREACHABLE.finding(
                "warning" if optional else "error",
                f"{shown} does not answer{', so nothing will be cached' if optional else ''}.",
                "Start the server or fix the URL, or build without it.",
                evidence=str(getattr(error, "strerror", None) or error),
                reset=key,
                blocks="fetch",
            )
        else:
            yield Code.PASSED.info(f"{shown} accepts connections.")
