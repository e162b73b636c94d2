"""A new function that ignores a parameter is asked about."""

import pytest

from orchestrator.gate.exercise.unrelated import check_parameters
from tests.gate.bench import patch_of

GO = "package m\n\nfunc (s *S) Put(ctx C, key string, ttl int) {\n\t%s\n\ts.set(key)\n}\n"


@pytest.mark.parametrize(
    ("path", "source", "ignored"),
    [
        ("m.go", GO % "_ = ttl", True),
        ("m.go", GO % "s.expire(ttl)", False),
        ("m.py", "def put(key, ttl: int = 0):\n    return key\n", True),
        ("m.py", "def put(key, _ttl, *rest, **more):\n    return key\n", False),
        ("m.py", "class A(B):\n    def put(self, key, ttl):\n        return key\n", False),
        ("m.ts", "export function put(key: K, ttl: number) {\n  return key;\n}\n", True),
    ],
)
def test_an_ignored_parameter(path, source, ignored):
    found = list(check_parameters(patch_of({}, {path: source}).files))

    assert ["ignores `ttl`" in each.message for each in found] == [True] * ignored
