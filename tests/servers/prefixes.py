"""Digests of every prefix of a request, for thinking signatures and the prompt cache."""

import hashlib
import json
from dataclasses import dataclass

from tests.servers.rules import blocks_of, check_message, require

LOOKBACK = 20
SMALLEST_CACHED = 1024


def tokens_in(value):
    return len(json.dumps(value)) // 4 + 1


@dataclass
class Prefixes:
    """One entry for each block of the tools, the system prompt and the messages, in that order."""

    head: list
    messages: list
    digests: list
    tokens: list
    marks: list
    """Positions that carry `cache_control`."""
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
            self = cls(head, messages, [""], [0], [], [])
            self._extend(head, "head")
            self.starts.append(len(self.digests))
        for index in range(len(self.starts) - 1, len(messages)):
            check_message(messages, index, self.digests[-1])
            self._extend(blocks_of(messages[index]["content"]), messages[index]["role"])
            self.starts.append(len(self.digests))
        if body.get("cache_control"):
            self.marks = sorted({*self.marks, len(self.digests) - 1})
        require(len(self.marks) <= 4, "A maximum of 4 blocks with cache_control may be provided")
        return self

    def _shared_with(self, messages):
        pairs = enumerate(zip(messages, self.messages, strict=False))
        same = next((i for i, (a, b) in pairs if a != b), min(len(messages), len(self.messages)))
        same = max(same - 1, 0)  # The last one may have carried the automatic breakpoint.
        messages[:same] = self.messages[:same]
        end = self.starts[same]
        marks = [mark for mark in self.marks if mark < end]
        starts = self.starts[: same + 1]
        return Prefixes(self.head, messages, self.digests[:end], self.tokens[:end], marks, starts)

    def _extend(self, blocks, role):
        for block in blocks:
            if block.get("cache_control"):
                self.marks.append(len(self.digests))
            bare = {key: value for key, value in block.items() if key != "cache_control"}
            text = json.dumps(bare, sort_keys=True)
            self.digests.append(
                hashlib.sha256(f"{self.digests[-1]}{role}{text}".encode()).hexdigest()
            )
            self.tokens.append(self.tokens[-1] + len(text) // 4 + 1)

    def usage(self, cache):
        """Read from and write to one model's cache, which is a set of digests."""
        marks = [mark for mark in self.marks if self.tokens[mark] >= SMALLEST_CACHED]
        reach = (at for mark in marks for at in range(max(mark - LOOKBACK, 0), mark + 1))
        read = max((self.tokens[at] for at in reach if self.digests[at] in cache), default=0)
        cached = self.tokens[marks[-1]] if marks else 0
        cache.update(self.digests[mark] for mark in marks)
        return {
            "input_tokens": self.tokens[-1] - cached,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": cached - read,
        }
