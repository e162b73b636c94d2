"""Digests of every prefix of a request, for thinking signatures and the prompt cache."""

import hashlib
import json
from dataclasses import dataclass

from tests.servers.rules import blocks_of, check_message, require

LOOKBACK = 20
SMALLEST_CACHED = 1024
LIFETIMES = {"5m": 300, "1h": 3600}
TOKENS_PER_IMAGE = 1600


def tokens_in(value):
    return len(json.dumps(value)) // 4 + 1


@dataclass
class Prefixes:
    """One entry for each block of the tools, the system prompt and the messages, in that order."""

    head: list
    messages: list
    digests: list
    tokens: list
    marks: dict
    """The lifetime in seconds at each position that carries `cache_control`."""
    starts: list
    """How many entries precede each message, and lastly how many there are."""

    @classmethod
    def of(cls, body, earlier):
        """Check and digest a request. What it shares with `earlier` is reused, objects included,
        so that a long conversation takes neither quadratic work nor quadratic memory."""
        head = [*body.get("tools", ()), *blocks_of(body.get("system"))]
        messages = body["messages"]
        if earlier and earlier.head == head:
            self = earlier._shared_with(messages)
        else:
            self = cls(head, messages, [""], [0], {}, [])
            self._extend(head, "head")
            self.starts.append(len(self.digests))
        for index in range(len(self.starts) - 1, len(messages)):
            check_message(messages, index, self.digests[-1])
            self._extend(blocks_of(messages[index]["content"]), messages[index]["role"])
            self.starts.append(len(self.digests))
        if body.get("cache_control"):
            self.marks.setdefault(len(self.digests) - 1, LIFETIMES["5m"])
        lives = list(self.marks.values())
        require(lives == sorted(lives, reverse=True), "a 1h block must not follow a 5m block")
        require(len(self.marks) <= 4, "A maximum of 4 blocks with cache_control may be provided")
        return self

    def _shared_with(self, messages):
        pairs = enumerate(zip(messages, self.messages, strict=False))
        same = next((i for i, (a, b) in pairs if a != b), min(len(messages), len(self.messages)))
        same = max(same - 1, 0)  # The last one may have carried the automatic breakpoint.
        messages[:same] = self.messages[:same]
        end = self.starts[same]
        marks = {mark: life for mark, life in self.marks.items() if mark < end}
        starts = self.starts[: same + 1]
        return Prefixes(self.head, messages, self.digests[:end], self.tokens[:end], marks, starts)

    def _extend(self, blocks, role):
        for block in blocks:
            if block.get("cache_control"):
                self.marks[len(self.digests)] = LIFETIMES[block["cache_control"].get("ttl", "5m")]
            bare = {key: value for key, value in block.items() if key != "cache_control"}
            text = json.dumps(bare, sort_keys=True)
            self.digests.append(
                hashlib.sha256(f"{self.digests[-1]}{role}{text}".encode()).hexdigest()
            )
            size = TOKENS_PER_IMAGE if block.get("type") == "image" else len(text) // 4 + 1
            self.tokens.append(self.tokens[-1] + size)

    def usage(self, cache, now):
        """Read from and write to one model's cache, which holds when each digest expires."""
        marks = [mark for mark in self.marks if self.tokens[mark] >= SMALLEST_CACHED]
        reach = (at for mark in marks for at in range(max(mark - LOOKBACK, 0), mark + 1))
        read = max(
            (self.tokens[at] for at in reach if cache.get(self.digests[at], 0) > now), default=0
        )
        cached = self.tokens[marks[-1]] if marks else 0
        cache.update({self.digests[mark]: now + self.marks[mark] for mark in marks})
        lasting = [self.tokens[mark] for mark in marks if self.marks[mark] == LIFETIMES["1h"]]
        for_an_hour = max([read, *lasting]) - read
        return {
            "input_tokens": self.tokens[-1] - cached,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": cached - read,
            "cache_creation": {
                "ephemeral_1h_input_tokens": for_an_hour,
                "ephemeral_5m_input_tokens": cached - read - for_an_hour,
            },
        }
