"""Learning from a raw log's first lines where each entry has its time, its fields and its message."""

import collections
import re
from typing import NamedTuple

from trace_jax.logs.raw.stamps import KLOG, STAMPS, WHOLE_DATES, stamp_of_format

SAMPLE_LINES = 2000
MAX_WORDS_BEFORE, MAX_FIELDS = 4, 9
MAX_HEADER_CHARACTERS = 400
MIN_SHARE = 0.9
# Terminal colours, and what would break a row apart.
NOT_TEXT = re.compile(r"\x1b\[[\d;]*m|[\x00\x1f]")

_LEVELS = "trace|debug|info(?:rmation)?|notice|warn(?:ing)?|err(?:or)?|severe|fatal|crit(?:ical)?|alert|emerg|fine"
LEVEL = rf"(?:level=|[\[<(] ?(?:\w*:)?)?(?P<value>(?i:{_LEVELS})|LOG|[VDIWEF])(?: *[\]>)])?:?"
# Each kind of field ends at a space. The first that nearly all lines have at a place is taken.
FIELDS = {
    "level": LEVEL,
    "mark": r"(?P<value>[-:|>]{1,3})",
    "process id": r"\[?(?P<value>\d+)(?:#\d+)?\]?:?",
    "thread": r"\[(?P<value>(?:[^\[\]]|\[[^\[\]]*\])*)\]:?",
    "program": r"(?P<value>[^\s\[]+?)(?:\[(?P<number>\d+)\])?(?::|(?<=\d)\]|\s+:)",
    "logger": r"(?P<value>\w+(?:\.[\w$]+)+)",
    "cell": r"(?P<value>[^|]*)\|",
    "word": r"(?P<value>\S+)",
}
_ENDS = {"cell": r"\s*"}

# The fields of these two have fixed places.
ACCESS = r"(?:\S+:\d+ )?(?P<host>\S+) \S+ (?P<user>\S+) \[(?P<time>[^\]]+)\] (?P<request>\".*)"
RFC_5424 = (
    r"<\d+>1 (?P<time>\S+) (?P<host>\S+) (?P<program>\S+) (?P<process_id>\S+) \S+ (?:-|(?:\[.*?\])+) ?(?P<message>.*)"
)


class Layout(NamedTuple):
    """A pattern whose named groups are an entry's fields, among them `time`, and last `message` or `request`."""

    entry: re.Pattern[str]
    is_klog: bool = False


def plain_text(text: str) -> str:
    return NOT_TEXT.sub("", text).replace("\xa0", " ")


def find_layout(lines: list[str], time_format: str | None) -> Layout | None:
    """None if the lines are no raw log."""
    lines = [plain_text(line[:MAX_HEADER_CHARACTERS]) for line in lines if line.strip() and not line.startswith("#")]
    for fixed in (re.compile(ACCESS), re.compile(RFC_5424)):
        if 2 * sum(bool(fixed.match(line)) for line in lines) > len(lines):
            return Layout(fixed)
    stamps = (stamp_of_format(time_format),) if time_format else STAMPS
    finder = re.compile(rf"(?:(?<![\w.])|(?<=^[IWEF]))(?:{'|'.join(f'({stamp})' for stamp in stamps)})")
    found = [match for line in lines if (match := finder.search(line))]
    places = collections.Counter((_words_before(match), stamps[(match.lastindex or 1) - 1]) for match in found)
    if not (near := [place for place, _ in places.most_common() if place[0] <= MAX_WORDS_BEFORE]):
        return None
    num_before, stamp = near[0]
    # An entry with its date spelled another way must not pass for a line of the entry above.
    any_stamp = "|".join(dict.fromkeys([stamp, *(() if time_format else WHOLE_DATES)]))
    lead = rf"(?P<prefix>(?:\S+\s+){{{num_before}}}\S{{0,60}}?(?<=\[) *|(?:\S+\s+){{{num_before}}}\S{{0,60}}?)"
    start = rf"(?!\s){lead}(?<![\d.])(?P<time>{any_stamp})[\]\"):,|]?\s*"
    entries = [match for line in lines if (match := re.match(start, line))]
    rests = [match.string[match.end() :] for match in entries]
    unindented = sum(not line[0].isspace() for line in lines)
    is_common = 2 * len(entries) > unindented or (stamp in WHOLE_DATES and len(entries) > 1 and num_before < 2)
    if not (is_common and 2 * sum(bool(re.search(r"[^\W\d]", rest)) for rest in rests) > len(rests)):
        return None
    return Layout(re.compile(f"{start}{_header_pattern(_fields(rests))}(?P<message>.*)"), stamp == KLOG)


def _words_before(match: re.Match[str]) -> int:
    return len(re.findall(r"\S\s", re.sub(r"\[ +$", "[", match.string[: match.start()])))


def _fields(rests: list[str]) -> list[str]:
    """The kinds of field that follow the time. A program's name is the last."""
    kinds: list[str] = []
    while len(kinds) < MAX_FIELDS and "program" not in kinds:
        for kind, pattern in FIELDS.items():
            field = re.compile(pattern + _ENDS.get(kind, r"(?:\s+|$)"))
            matches = list(map(field.match, rests))
            if sum(map(bool, matches)) >= MIN_SHARE * len(rests):
                break
        else:
            break
        shorter = [rest[match.end() :] if match else rest for rest, match in zip(rests, matches, strict=True)]
        # The message is what is left, so something must be. It has begun once two plain words follow the level.
        if sum(map(bool, shorter)) < MIN_SHARE * len(rests) or ("level" in kinds and kinds[-1] == kind == "word"):
            break
        kinds, rests = [*kinds, kind], shorter
    # Words are fields only before a level or a program. Elsewhere the message has begun.
    last = next((kinds.index(kind) for kind in ("level", "program") if kind in kinds), -1)
    words = [at for at, kind in enumerate(kinds) if kind == "word" and at > last and kinds[at + 1 : at + 2] != ["mark"]]
    return kinds[: min(words, default=len(kinds))]


def _header_pattern(kinds: list[str]) -> str:
    """Each field is optional, because a few entries, such as "last message repeated", lack some."""
    pattern, names = "", set()
    for at, kind in enumerate(kinds):
        is_host = kind in ("word", "logger") and kinds[at + 1 : at + 2] == ["program"] and "level" not in kinds[:at]
        name = "host" if is_host else {"logger": "program"}.get(kind, kind).replace(" ", "_")
        name = f"field_{at + 1}" if name in names or name in ("word", "cell") else name
        number = "?:" if "process_id" in names else "?P<process_id>"
        names.add(name)
        field = FIELDS["word" if is_host else kind].replace("?P<number>", number)
        field = field.replace("?P<value>", "?:" if kind == "mark" else f"?P<{name}>")
        pattern += f"(?:{field}{_ENDS.get(kind, r'(?:\s+|$)')})?+"
    return pattern
