"""One proxy and one set of certificates for git, Bazel's JVM, pip and tfwizard, which each read other variables."""

import base64
import hashlib
import os
import re
import ssl
import struct
from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import quote, unquote

from tfwizard.answers.connection import CA_VARIABLES, PROXY_VARIABLES
from tfwizard.codes import Code
from tfwizard.errors import TfwizardError
from tfwizard.system import cache_dir, write_atomic
from tfwizard.text import decode

_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END CERTIFICATE-----")
#: Where Debian, Red Hat and SUSE keep what the system trusts.
_SYSTEM_FILES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem")
#: Java asks for one, though the store holds only public certificates.
_STORE_PASSWORD = "changeit"


def variables(shell: Mapping[str, str], answered: Mapping[str, str]) -> dict[str, str]:
    """Return the proxy and certificate variables under every name that programs read. `answered` ([env]) wins."""
    settings = _proxies(shell) | _proxies(answered)
    # Bazel does not read all_proxy, and speaks to no SOCKS proxy.
    if (general := settings.get("all_proxy", "")).startswith("http"):
        settings = {"http_proxy": general, "https_proxy": general} | settings
    found = {spelling: value for name, value in settings.items() for spelling in (name, name.upper())}
    if own := _own_ca_files({**shell, **answered}):
        certificates = _certificates([*own, *_system_files()])
        merged = _stored("pem", "".join(map(ssl.DER_cert_to_PEM_cert, certificates)).encode())
        found |= dict.fromkeys(CA_VARIABLES, str(merged))
    return found


def _proxies(environ: Mapping[str, str]) -> dict[str, str]:
    settings = {}
    for name in PROXY_VARIABLES:
        if (value := environ.get(name, environ.get(name.upper()))) is not None:
            settings[name] = ",".join(value.replace(",", " ").split()) if name == "no_proxy" else _address(value)
    return settings


def _address(proxy: str) -> str:
    """Return a proxy's address in a spelling that all programs read alike. Java takes a plus for a space."""
    if not proxy.strip():
        return ""
    scheme, _, rest = proxy.strip().rpartition("://")
    login, at, host = rest.rpartition("@")
    login = ":".join(quote(unquote(part), safe="") for part in login.split(":", 1))
    return f"{scheme or 'http'}://{login}{at}{host}"


def passwords(environ: Mapping[str, str]) -> set[str]:
    addresses = (value for name, value in _proxies(environ).items() if name != "no_proxy")
    return {unquote(found[1]) for address in addresses if (found := re.search(r"://[^:@]*:(.+)@", address))}


def java_flags(environ: Mapping[str, str], *, with_system_certificates: bool) -> list[str]:
    """Return the startup flags that make Bazel's Java trust these certificates and send the proxy its password."""
    options = ["-Djdk.http.auth.tunneling.disabledSchemes="] if passwords(environ) else []
    own = _own_ca_files(environ)
    if (own or with_system_certificates) and (certificates := _certificates([*own, *_system_files()])):
        store = _stored("jks", _java_trust_store(certificates))
        options += [f"-Djavax.net.ssl.trustStore={store}", f"-Djavax.net.ssl.trustStorePassword={_STORE_PASSWORD}"]
    return [f"--host_jvm_args={option}" for option in options]


def _system_files() -> list[str]:
    return list(filter(os.path.isfile, [*_SYSTEM_FILES, ssl.get_default_verify_paths().openssl_cafile]))[:1]


def _own_ca_files(environ: Mapping[str, str]) -> list[str]:
    """Return the CA files that the user named, skipping any that a shared shell profile names but are absent."""
    named = [os.path.realpath(os.path.expanduser(environ[name])) for name in CA_VARIABLES if environ.get(name)]
    system = list(map(os.path.realpath, _system_files()))
    return [file for file in dict.fromkeys(named) if os.path.isfile(file) and file not in system]


def _certificates(files: Iterable[str]) -> list[bytes]:
    return list(dict.fromkeys(certificate for file in files for certificate in _read_certificates(file)))


def _read_certificates(file: str) -> list[bytes]:
    content = Path(file).read_bytes()
    try:
        # Windows exports a single certificate as DER.
        certificates = list(map(base64.b64decode, _CERTIFICATE.findall(decode(content)))) or [content]
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=b"".join(certificates))
    except (ValueError, ssl.SSLError):
        remedy = "Name your company's CA file, in PEM or DER form, in SSL_CERT_FILE."
        message = f"No certificate can be read from {file}."
        raise TfwizardError(message, remedy, code=Code.DOWNLOAD_TLS_UNTRUSTED) from None
    return certificates


def _stored(suffix: str, content: bytes) -> Path:
    """Save content under its hash and return the path, so that Bazel's server restarts only when it changes."""
    path = cache_dir() / "certificates" / f"{hashlib.sha256(content).hexdigest()[:16]}.{suffix}"
    if not path.exists():
        write_atomic(path, content)
    return path


def _java_trust_store(certificates: list[bytes]) -> bytes:
    """Encode certificates in the JKS format, which every Java reads. The Java in Bazel has no keytool."""

    def text(value: str) -> bytes:
        return struct.pack(">H", len(value)) + value.encode()

    magic = 0xFEEDFEED
    version = 2
    trusted_entry = 2
    date = 0
    store = struct.pack(">III", magic, version, len(certificates))
    for number, certificate in enumerate(certificates):
        store += struct.pack(">I", trusted_entry) + text(f"ca-{number}") + struct.pack(">Q", date)
        store += text("X.509") + struct.pack(">I", len(certificate)) + certificate
    salt = _STORE_PASSWORD.encode("utf-16-be") + b"Mighty Aphrodite"
    return store + hashlib.sha1(salt + store, usedforsecurity=False).digest()
