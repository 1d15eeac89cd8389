"""The tables' patterns as rules, and which of them a line meets. `signatures/types.py` describes the notation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import product

from tfwizard.explain.cues import GAP, CueSearch, best_cue
from tfwizard.explain.signatures import CAUSES, Cause, Sign
from tfwizard.explain.signatures.landmarks import BOUNDS, ERRORS

#: A pattern is made of these: a `{name=regex}`, of which either half may be empty, or else plain text.
_PART = re.compile(r"\{(\w*)(?:=([^}]*))?\}|(.[^{]*)")
#: A hole's regex that is only a list of plain words, such as `gcc|clang`.
_PLAIN_CHOICE = re.compile(r"[\w :'./|-]+")
_ONE_WORD = r"""(?<![^\s'"])[^\s'"]+"""
_QUOTES = re.compile("[‘’`\ufffd]")


def _as_regex(name: str, regex: str, text: str) -> str:
    if text:
        return re.escape(text)
    return f"(?P<{name}>{regex or _ONE_WORD})" if name else f"(?:{regex or '.*?'})"


def _wordings(regex: str, text: str) -> list[str]:
    if text:
        return [text]
    return regex.split("|") if _PLAIN_CHOICE.fullmatch(regex) else [GAP]


@dataclass(frozen=True)
class Rule:
    #: A cause's code, or a landmark's name.
    name: str
    sign: Sign
    cause: Cause | None = None
    hint: bool = False

    @cached_property
    def regex(self) -> re.Pattern[str]:
        pieces = (_as_regex(name, regex, text) for name, regex, text in _PART.findall(self.sign.pattern))
        return re.compile("".join(pieces), re.IGNORECASE)

    @cached_property
    def cues(self) -> tuple[str, ...]:
        """List a cue for each way to make the pattern's plain choices."""
        choices = (_wordings(regex, text) for _, regex, text in _PART.findall(self.sign.pattern))
        return tuple({best_cue("".join(wording)) for wording in product(*choices)})


def _landmark_rules(landmarks: dict[str, tuple[str, ...]]) -> list[Rule]:
    return [Rule(name, Sign(pattern)) for name, patterns in landmarks.items() for pattern in patterns]


def _cause_rules(cause: Cause, signs: tuple[str | Sign, ...], *, hint: bool = False) -> list[Rule]:
    return [Rule(cause.code.value, Sign(sign) if isinstance(sign, str) else sign, cause, hint) for sign in signs]


def _line_rules() -> Iterator[Rule]:
    yield from _landmark_rules(BOUNDS)
    for cause in CAUSES.values():
        yield from _cause_rules(cause, cause.signs)
        yield from _cause_rules(cause, cause.hints, hint=True)
    yield from _landmark_rules(ERRORS)


#: Looked for all through a log, the best first.
RULES = tuple(_line_rules())
#: Tried only on the first error of a command that failed.
FIRST_ERROR_RULES = tuple(rule for cause in CAUSES.values() for rule in _cause_rules(cause, cause.first_errors))

cues_in = CueSearch(cue for rule in RULES for cue in rule.cues).find


def normalised(line: str) -> str:
    """Put a line into the form that the rules' regexes expect."""
    return " " + _QUOTES.sub("'", line).replace("\t", " ") + " "


@cache
def _rule_numbers(cue: str) -> list[int]:
    return [number for number, rule in enumerate(RULES) if cue in rule.cues]


@lru_cache(maxsize=256)
def matches(line: str) -> list[tuple[Rule, re.Match[str]]]:
    """List the rules that a line meets, with the best first."""
    text = normalised(line)
    data = text.encode()
    numbers = {number for _, cue in cues_in(data, 0, len(data)) for number in _rule_numbers(cue)}
    rules = (RULES[number] for number in sorted(numbers))
    return [(rule, match) for rule in rules if (match := rule.regex.search(text))]
