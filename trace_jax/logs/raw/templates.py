"""From messages to templates: first the parts that are surely values are masked, and then those that vary like one."""

import collections
import dataclasses
import re
from collections.abc import Iterable, Sequence

import numpy as np

from trace_jax.logs.columns import JOINER
from trace_jax.logs.database import literal
from trace_jax.logs.event_log import EventLog, Messages
from trace_jax.logs.limits import MAX_EVENT_TYPES, MAX_MESSAGE_CHARACTERS
from trace_jax.terminal.errors import InputError

WILDCARD = "<*>"
# Names, as in "Alarm raised: Overheat", come again and again. Values are many, and a good part of them are rare.
MIN_VALUES, MIN_RARE_SHARE, RARE_COUNT = 8, 0.25, 2
# With fewer fixed words, a template would say nothing.
MIN_FIXED_WORDS = 2
MAX_PASSES = 3

_PART = r"""[^\s=,;()\[\]{}<>"']"""
_VALUES = (
    r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b",
    # A word with a digit, a path or an address; and a size with its unit.
    rf"{_PART}*(?:\d|://|/{_PART}+/|@{_PART}+\.){_PART}*(?: (?:[KMGT]i?)?B\b)?",
)

type Words = tuple[str, ...]
"""What stands before the message in an event's name, what stands after it, and then the message's words."""


def masked_sql(message: str) -> str:
    masked = (
        f"regexp_replace(left({message}, {MAX_MESSAGE_CHARACTERS}), {literal('|'.join(_VALUES))}, '{WILDCARD}', 'g')"
    )
    # A list of values is one, whatever its length.
    single = rf"regexp_replace(regexp_replace({masked}, '\s\s+|\t', ' ', 'g'), '<\*>(?:,? <\*>)+', '{WILDCARD}', 'g')"
    return f"coalesce(nullif(trim({single}), ''), '(no message)')"


def request_sql(request: str) -> str:
    """Of a web server's access log: the method, the path without its numbers and its query, and the status."""
    short = rf"""regexp_replace({request}, '^"([^\s"]*)( [^\s"?]*)?(?:\\"|[^"])*" (\d+).*', '\1\2 \3')"""
    return rf"regexp_replace({short}, '/[^/ ]*\d[^/ ]*', '/{WILDCARD}', 'g')"


def with_templates(log: EventLog, known: Iterable[str] = ()) -> EventLog:
    """Names a raw log's events by their templates. A message that fits a `known` one gets it. Other logs stay."""
    if (messages := log.messages) is None:
        return log
    texts, counts = [_split(name, messages) for name in messages.names], np.bincount(messages.events).tolist()
    fitted = _matched(texts, [_split(name, messages) for name in known])
    learned = _merged({text: count for text, count in zip(texts, counts, strict=False) if text not in fitted})
    names = [_joined(fitted.get(text) or learned.get(text, text)) for text in texts]
    ids = {name: index for index, name in enumerate(sorted(set(names)))}
    if len(ids) > MAX_EVENT_TYPES:
        raise InputError(f"The messages have {len(ids):,} templates, and the limit is {MAX_EVENT_TYPES:,} event types.")
    events = np.array([ids[name] for name in names], np.int32)[messages.events]
    return dataclasses.replace(log, events=events, event_names=list(ids))


def _split(name: str, messages: Messages) -> Words:
    parts = name.split(JOINER)
    first, last = messages.num_before, max(len(parts) - messages.num_after, messages.num_before + 1)
    before, after = "".join(part + JOINER for part in parts[:first]), "".join(JOINER + part for part in parts[last:])
    return before, after, *re.split("(?<=[ =])", JOINER.join(parts[first:last]))


def _joined(words: Words) -> str:
    return words[0] + "".join(words[2:]) + words[1]


def _without(words: Words, places: Sequence[int]) -> Words | None:
    """The template with wildcards at those places, if enough is left of it."""
    template = list(words)
    for place in places:
        template[place] = WILDCARD + words[place][-1:] * words[place].endswith((" ", "="))
    return tuple(template) if sum(word[:1].isalpha() for word in template[2:]) >= MIN_FIXED_WORDS else None


def _matched(texts: list[Words], known: list[Words]) -> dict[Words, Words]:
    """The known template with the fewest wildcards that each text fits."""
    shapes: dict[int, set[tuple[int, ...]]] = collections.defaultdict(set)
    for words in known:
        shapes[len(words)].add(tuple(place for place, word in enumerate(words) if word.rstrip(" =") == WILDCARD))
    templates, found = set(known), {}
    for text in texts:
        options = (text, *(_without(text, places) for places in sorted(shapes[len(text)], key=lambda s: (len(s), s))))
        if template := next((option for option in options if option in templates), None):
            found[text] = template
    return found


def _merged(counts: dict[Words, int]) -> dict[Words, Words]:
    """Each text's template. Texts that differ in one word are merged if that word varies as a value does."""
    templates = {text: text for text in counts}
    for _ in range(MAX_PASSES):
        by_length: dict[int, dict[Words, int]] = collections.defaultdict(collections.Counter)
        for text, template in templates.items():
            by_length[len(template)][template] += counts[text]
        changes = {old: new for alike in by_length.values() for old, new in _one_word_merges(alike).items()}
        if not changes:
            break
        templates = {text: changes.get(template, template) for text, template in templates.items()}
    return templates


def _one_word_merges(counts: dict[Words, int]) -> dict[Words, Words]:
    changes: dict[Words, Words] = {}
    left = list(counts)
    for place in range(2, len(left[0]) if len(left) >= MIN_VALUES else 0):
        groups = collections.defaultdict(list)
        for words in left:
            groups[words[:place], words[place + 1 :]].append(words)
        for group in groups.values():
            is_open = len(group) >= MIN_VALUES and sum(
                counts[words] <= RARE_COUNT for words in group
            ) >= MIN_RARE_SHARE * len(group)
            if is_open and (template := _without(group[0], [place])):
                changes |= dict.fromkeys(group, template)
        left = [words for words in left if words not in changes]
    return changes
