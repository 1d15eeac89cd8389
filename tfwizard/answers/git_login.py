"""Give git the login of a URL through its environment, where other users cannot read it and git does not store it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote

from tfwizard.answers import secrets
from tfwizard.errors import UsageError

_HELPER = r"""!f() { printf 'username=%s\npassword=%s\n' "$TFWIZARD_GIT_USER" "$TFWIZARD_GIT_PASSWORD"; }; f"""


@dataclass(frozen=True)
class Remote:
    #: Without its secrets.
    url: str
    #: These go before git's subcommand.
    options: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict, repr=False)


def remote(url: str, environ: Mapping[str, str]) -> Remote:
    """Split the login off a URL. Raise TfwizardError for a variable that is not set, or a secret that would show."""
    secrets.require("source.url", url, environ)
    address = secrets.expand(url, environ)
    options: tuple[str, ...] = ()
    env = {}
    if parts := re.fullmatch(r"(https?://)([^/]*)@([^/]*)(.*)", address):
        scheme, login, host, path = parts.groups()
        user, _, password = login.partition(":")
        address = scheme + host + path
        # The empty helper turns the user's own off, which would otherwise store the login.
        options = ("-c", "credential.helper=", "-c", f"credential.{scheme}{host}.helper={_HELPER}")
        env = {"TFWIZARD_GIT_USER": unquote(user), "TFWIZARD_GIT_PASSWORD": unquote(password)}
    if (public := secrets.without_secrets(address)) != address:
        # However git is given a URL, it puts the whole of it on the command lines of its helpers.
        raise UsageError(
            f"source.url holds a secret that git would show to every user of this machine while it fetches {public}.",
            "Give it as a login, as in https://USER:${TOKEN}@HOST/PATH, or use an ssh key.",
        )
    return Remote(address, options, env)
