"""The secrets of one attempt: their values, and what must not show them."""

import os
from typing import Any

from tfwizard.answers import secrets
from tfwizard.answers.model import Answers
from tfwizard.tools import connection

#: The fields of events and records that quote programs or files. A password such as "build" must not spoil the others.
_QUOTING = ("message", "remedy", "evidence", "text", "words", "asked", "effective", "note", "headline")


class RunSecrets:
    def __init__(self, answers: Answers) -> None:
        #: The variables that stand in for the answers' plain secrets.
        self.lifted = secrets.lift(answers.flat())[1]
        self.values = secrets.in_use(answers.flat(), os.environ) | connection.passwords(os.environ)
        self._spellings = secrets.spellings(self.values)

    def mask(self, data: bytes) -> bytes:
        for secret in self._spellings:
            data = data.replace(os.fsencode(secret), b"***")
        return data

    def scrubbed(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Hide the secrets in an event or a record. The plan of a run that 1.0 began has them written out."""
        return {name: self._scrubbed(name, value) for name, value in fields.items()} if self.values else fields

    def _scrubbed(self, name: str, value: Any) -> Any:
        if name == "answers":
            return {key: secrets.hidden(key, answer) for key, answer in value.items()}
        if name == "flags":
            return secrets.hidden("bazel.flags", value)
        if isinstance(value, dict):
            return self.scrubbed(value)
        if isinstance(value, list | tuple):
            return [self._scrubbed(name, item) for item in value]
        return secrets.masked(value, self.values) if name in _QUOTING and isinstance(value, str) else value
