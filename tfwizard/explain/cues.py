"""A quick search for the few places in a log where a pattern might match.

Running every regex on every line would take minutes. So each pattern has cues: plain text that a matching line must
contain. The log is folded (lower case, with a space for whatever may stand before a word) and searched for all the
cues at once.
"""

import re
from collections.abc import Iterable

import ahocorasick

#: Marks where a pattern has a hole, which no cue may span.
GAP = "\0"

# \x98 and \x91 are from curly quotes.
_BEFORE_A_WORD = b"\n\r\t'\"`\x98\x91(["
_CAPITALS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_FOLD = bytes.maketrans(_BEFORE_A_WORD + _CAPITALS, b" " * len(_BEFORE_A_WORD) + _CAPITALS.lower())
#: A cue of this length is rare enough, so a longer one is no better.
_RARE_LENGTH = 18
_SHORTEST = 3


def best_cue(wording: str) -> str:
    """Choose the best stretch of plain text in a pattern's wording.

    A cue begins with a space or a colon where it can, because it then matches only at the start of a word.
    """
    # A curly quote is several bytes, and only its last is folded to a space.
    stretches = wording.replace("'", GAP + " ").encode().translate(_FOLD).decode().split(GAP)
    candidates = [stretch[stretch.find(" ") :] for stretch in stretches if " " in stretch]
    candidates += [stretch for stretch in stretches if stretch.startswith(": ")]
    if re.match(r"\w", wording):
        candidates.append(" " + stretches[0])
    best = max(candidates, key=lambda candidate: min(len(candidate), _RARE_LENGTH), default="")
    if len(best) < _SHORTEST:
        return max(stretches, key=len)
    return re.sub("^ +", " ", best)


class CueSearch:
    def __init__(self, cues: Iterable[str]) -> None:
        self._automaton = ahocorasick.Automaton()
        for cue in cues:
            self._automaton.add_word(_one_character_a_byte(cue.encode()), cue)
        self._automaton.make_automaton()

    def find(self, data: bytes, start: int, end: int) -> list[tuple[int, str]]:
        """List each cue that begins in the range, in order, as a place inside its line and its text."""
        folded = f" {_one_character_a_byte(data.translate(_FOLD))} "
        found = ((last - len(cue.encode()) + 1, cue) for last, cue in self._automaton.iter(folded, start))
        return sorted((place, cue) for place, cue in found if place < end)


def _one_character_a_byte(data: bytes) -> str:
    """The library searches text, and places in it must equal places in the log's bytes."""
    return data.decode("latin-1")
