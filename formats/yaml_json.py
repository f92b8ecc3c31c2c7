"""JSON and YAML as plain mappings, lists and text.

No scalar is given a type here. Whether `007` is a name or a number is for its reader to say, and a number keeps
every digit. YAML is built from parser events, so that no tag constructs anything and each limit is checked on the way.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from rewardsmith.core import limits
from rewardsmith.core.errors import InputError, excerpt
from rewardsmith.core.runtime.reading import Source, label, read_text
from rewardsmith.rewards.reward import Table

_MERGE = object()
_NO_KEY = object()
_SLIPS = {
    "\t": "indent with spaces, not tabs",
    "\N{NO-BREAK SPACE}": "a no-break space is on this line or the one above: type a plain space",
    "```": "delete the Markdown fence",
}


def read_document(source: Source) -> Any:
    """Return the contents of a JSON or YAML file. Its suffix decides which it is, or else its first characters do."""
    content = read_text(source)
    where = label(source)
    suffix = where.lower().rpartition(".")[2]
    if not content.strip():
        raise InputError(f"{where}: it is empty")
    if suffix == "json" or (suffix not in ("yaml", "yml") and re.match(r'\s*\{\s*"', content)):
        return parse_json(content, where)
    return parse_yaml(content, where)


def parse_json(content: str, where: str) -> Any:
    def mapping(pairs: list[tuple[str, Any]]) -> Table:
        if len(entries := dict(pairs)) < len(pairs):
            twice = next(key for (key, _), first in zip(pairs, [*entries, None]) if key != first)
            raise InputError(f"{where}: the key {excerpt(twice)} is given twice in one object; keep one")
        return entries

    try:
        return json.loads(content, parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=mapping)
    except json.JSONDecodeError as error:
        raise InputError(f"{where}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg})") from None
    except RecursionError:
        raise InputError(f"{where}: nested deeper than the limit of {limits.NESTING}") from None


def parse_yaml(content: str, where: str) -> Any:
    import yaml

    builder = _Builder()
    line = 0
    try:
        for event in yaml.parse(content, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            line = event.start_mark.line + 1 if event.start_mark else line
            match event:
                case yaml.ScalarEvent() | yaml.CollectionStartEvent() if str(event.tag).startswith("!"):
                    raise InputError(
                        "YAML reads a leading ! as a tag, and would drop it; put the whole value in quotes"
                    )
                case yaml.ScalarEvent():
                    builder.scalar(event.value, not event.style, event.anchor)
                case yaml.CollectionStartEvent():
                    builder.open({} if isinstance(event, yaml.MappingStartEvent) else [], event.anchor)
                case yaml.CollectionEndEvent():
                    builder.close()
                case yaml.AliasEvent():
                    builder.alias(str(event.anchor))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else line
        near = "\n".join(content.split("\n")[max(line - 2, 0) : line])
        hint = next((f"; {mend}" for slip, mend in _SLIPS.items() if slip in near), "")
        raise InputError(f"{where}, line {line}: not valid YAML ({error.problem}){hint}") from None
    except yaml.YAMLError:
        raise InputError(f"{where}: it holds a control character; save it as UTF-8 text") from None
    except InputError as error:
        raise InputError(f"{where}, line {line}: {error}") from None
    documents = [document for document in builder.stack[0].value if document is not None]
    if len(documents) != 1:
        raise InputError(f"{where}: expected one YAML document, not {len(documents)}")
    return documents[0]


@dataclass
class _Open:
    """This is a mapping or list that is still being read. `key` awaits its value, and `merged` has what `<<` brings."""

    value: Any
    anchor: str | None = None
    size: int = 1  # In nodes, with aliases expanded.
    key: Any = _NO_KEY
    merged: list[Any] = field(default_factory=list)


class _Builder:
    """A builder assembles YAML parser events into plain values, within the limits on nesting and aliases."""

    def __init__(self) -> None:
        self.stack = [_Open([])]
        self._repeated = 0
        self._anchors: dict[str, tuple[Any, int]] = {}

    def scalar(self, written: str, plain: bool, anchor: str | None) -> None:
        is_key = type(self.stack[-1].value) is dict and self.stack[-1].key is _NO_KEY
        self._add(_MERGE if plain and is_key and written == "<<" else written or (None if plain else ""), 1, anchor)

    def open(self, value: Any, anchor: str | None) -> None:
        if len(self.stack) > limits.NESTING:
            raise InputError(f"nested deeper than the limit of {limits.NESTING}")
        self.stack.append(_Open(value, anchor))

    def close(self) -> None:
        done = self.stack.pop()
        for other in done.merged:
            if type(other) is not dict:
                raise InputError("`<<` merges a mapping, or a list of mappings")
            done.value |= {key: item for key, item in other.items() if key not in done.value}
        self._add(done.value, done.size, done.anchor)

    def alias(self, anchor: str) -> None:
        if anchor not in self._anchors:
            raise InputError(f"*{anchor} refers to no finished &{anchor} above it")
        value, size = self._anchors[anchor]
        self._repeated += size
        if self._repeated > limits.ALIAS_NODES:
            raise InputError(f"aliases expand past the limit of {limits.ALIAS_NODES:,} values")
        self._add(value, size, None)

    def _add(self, value: Any, size: int, anchor: str | None) -> None:
        parent = self.stack[-1]
        parent.size += size
        if anchor:
            self._anchors[anchor] = "<<" if value is _MERGE else value, size
        if type(parent.value) is list:
            parent.value.append(value)
        elif parent.key is _NO_KEY:
            if value is not _MERGE and type(value) is not str:
                raise InputError(f"a key must be a name, not {excerpt(value)}; put it in quotes")
            if value in parent.value:
                raise InputError(f"the key {excerpt(value)} is given twice in one mapping; keep one")
            parent.key = value
        else:
            if parent.key is _MERGE:
                parent.merged += value if type(value) is list else [value]
            else:
                parent.value[parent.key] = value
            parent.key = _NO_KEY
