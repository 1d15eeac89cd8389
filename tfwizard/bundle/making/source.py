"""The source of a bundle: the checkout's commit with the user's changes, and without tfwizard's patches."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tfwizard.answers import secrets
from tfwizard.checkout import files, git, identity
from tfwizard.checkout.files import FilesByName
from tfwizard.codes import Code
from tfwizard.errors import BlockedError

#: The same files then always make the same commit.
_SIGNATURE = {"NAME": "tfwizard", "EMAIL": "tfwizard@localhost", "DATE": "2000-01-01T00:00:00Z"}
_SNAPSHOT_ENV = {f"GIT_{role}_{part}": value for role in ("AUTHOR", "COMMITTER") for part, value in _SIGNATURE.items()}
#: In these files `NAME=VALUE` sets a value. In code, `token=word` mostly passes an argument.
_SETTINGS_FILE = re.compile(r"(?:rc|\.(?:toml|ini|cfg|conf|env|properties|sh))$")
#: Without git nothing tells the user's files from the release's, whose tests hold made-up passwords.
_CHECKED_WITHOUT_GIT = re.compile(r"[^/]*|.*(?:bazelrc|\.toml|\.env)")
_LONGEST_LINE = 10_000


@dataclass(frozen=True)
class BundledCommit:
    id: str
    #: A repository that has it.
    repository: Path
    #: The checkout's own commit, where this one was made of its files.
    based_on: str = ""


def commit_of(checkout: Path, scratch: Path) -> BundledCommit:
    """Return a commit that holds the checkout's source. Raise BlockedError if one of its files holds a secret."""
    head = git.commit(checkout)
    changes = identity.local_changes(checkout)
    own_files = changes.edited | changes.untracked
    repositories = [checkout, *(folder for _, folder in git.submodules(checkout))]
    missing = {blob for folder in repositories for blob in _missing_objects(folder)} if head else set()
    if head and len(repositories) == 1 and not own_files and not missing:
        return BundledCommit(head, checkout)
    env = _new_repository(scratch)
    if head:
        _refuse_secrets(checkout, repositories, own_files)
        lacking = _add_commits(checkout, repositories, missing, scratch, env)
        own_files = {name: files.read(checkout / name) for name in lacking} | own_files
    else:
        unpatched = identity.without_own_changes(checkout)
        names = [name for name in identity.listing(checkout)[0] if name not in unpatched]
        checked = {name: files.read(checkout / name) for name in names if _CHECKED_WITHOUT_GIT.fullmatch(name)}
        _refuse_secrets(checkout, repositories, checked)
        in_checkout = env | {"GIT_WORK_TREE": str(checkout)}
        git.run(checkout, "update-index", "--add", "-z", "--stdin", given=git.as_input(names), env=in_checkout)
        own_files = unpatched
    _add_files(own_files, scratch, env)
    tree = git.run(scratch, "write-tree", env=env).decode().strip()
    made = git.run(scratch, "commit-tree", tree, "-m", f"The files of {head or 'a folder'}, as bundled", env=env)
    return BundledCommit(made.decode().strip(), scratch, head)


def left_out(checkout: Path) -> list[str]:
    """List the untracked files and folders that are not source, such as notes, logs, venvs and credentials."""
    return identity.listing(checkout)[1]


def _missing_objects(repository: Path) -> list[str]:
    """List the objects of HEAD that a partial clone has not fetched."""
    listing = git.run(repository, "rev-list", "--objects", "--no-walk", "--quiet", "--missing=print", "HEAD")
    return listing.decode().replace("?", "").split()


def _new_repository(scratch: Path) -> dict[str, str]:
    """Create an empty repository, and return the variables with which git uses it."""
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    env = _SNAPSHOT_ENV | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    git.run(scratch, "init", "--quiet", "--bare", env=env)
    # The objects are only read once, to be packed.
    git.run(scratch, "config", "core.looseCompression", "0", env=env)
    (scratch / "info").mkdir(exist_ok=True)
    (scratch / "info/attributes").write_text("* -text -filter -ident\n")
    return env | {"GIT_DIR": str(scratch)}


def _add_commits(
    checkout: Path, repositories: list[Path], missing: set[str], scratch: Path, env: dict[str, str]
) -> list[str]:
    """Add each repository's HEAD to the index without hashing again, and return the files that git lacks.

    Submodules become plain folders.
    """
    stores = [
        folder / os.fsdecode(git.run(folder, "rev-parse", "--git-path", "objects")[:-1]) for folder in repositories
    ]
    (scratch / "objects/info/alternates").write_bytes(
        b"".join(os.fsencode(store.absolute()) + b"\n" for store in stores)
    )
    entries = []
    for folder in repositories:
        prefix = "" if folder == checkout else f"{folder.relative_to(checkout)}/"
        listed = git.names(folder, "ls-tree", "-r", "HEAD")
        entries += [line.replace("\t", f"\t{prefix}", 1) for line in listed if not line.startswith(git.SUBMODULE)]
    git.run(scratch, "update-index", "-z", "--index-info", given=git.as_input(entries), env=env)
    described = (entry.partition("\t") for entry in entries)
    return [name for about, _, name in described if about.split()[2] in missing]


def _add_files(changed: FilesByName, scratch: Path, env: dict[str, str]) -> None:
    present = {name: file for name, file in changed.items() if file}
    with tempfile.TemporaryDirectory(dir=scratch) as copies:
        for number, file in enumerate(present.values()):
            Path(copies, str(number)).write_bytes(file.content)
        paths = "".join(f"{number}\n" for number in range(len(present))).encode()
        output = git.run(Path(copies), "hash-object", "-w", "--no-filters", "--stdin-paths", given=paths, env=env)
    ids = output.decode().split()
    entries = [f"0 {'0' * 40}\t{name}" for name in changed if name not in present]
    entries += [f"{file.git_mode} {blob}\t{name}" for (name, file), blob in zip(present.items(), ids, strict=True)]
    git.run(scratch, "update-index", "-z", "--index-info", given=git.as_input(entries), env=env)


def _refuse_secrets(checkout: Path, repositories: list[Path], changed: FilesByName) -> None:
    """Raise BlockedError if an uncommitted line holds a secret.

    Leaving the line out would bundle a different source. What is committed has been shared already.
    """
    for name, file in changed.items():
        for number, line in _lines_with_secrets(name, file.content if file else b""):
            repository = max((folder for folder in repositories if (checkout / name).is_relative_to(folder)), key=str)
            committed = git.git(repository, "cat-file", "blob", f"HEAD:{(checkout / name).relative_to(repository)}")
            if line not in committed.stdout.splitlines():
                raise BlockedError(
                    f"Line {number} of {checkout / name} holds a secret, and a bundle would carry it.",
                    "Move it to .bazelrc.user or out of the checkout, or give it in the answers as ${NAME}.",
                    code=Code.SOURCE_HOLDS_SECRET,
                )


def _lines_with_secrets(name: str, content: bytes) -> Iterator[tuple[int, str]]:
    if b"\0" in content:
        return
    for number, line in enumerate(content.decode(errors="replace").splitlines(), 1):
        text = line[:_LONGEST_LINE]
        if _SETTINGS_FILE.search(name):
            pieces = [re.sub(r"(?<=\w) += +", "=", text)]
        elif re.search(r"(?i)authorization.{0,4}(?:bearer|basic) \w", text):
            pieces = [text]
        else:
            pieces = re.split(r"[\s\"'=]+", text)
        if any(secrets.plain_spans(piece) for piece in pieces):
            yield number, line
