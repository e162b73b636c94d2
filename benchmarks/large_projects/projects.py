"""Each project as it is published, how its user has installed it, and a bug of our own."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Project:
    name: str
    archive: str  # an sdist ends in .tar.gz, and an npm package in .tgz
    sha256: str
    source: str  # the file that gets the bug
    right: str
    wrong: str
    test: tuple[str, str]  # the path and text of the test that comes with the fix
    install: str = ""  # run in the checkout; with none, `init` must find a `setup`
    active: str = ""  # a virtual environment to put on PATH, from the checkout
    files: dict[str, str] = field(default_factory=dict)  # what the package lacks for its tests


PROJECTS = (
    Project(
        "bitarray",
        "bitarray-3.4.2.tar.gz",
        "78ed2b911aabede3a31e3329b1de8abdc8104bd5e0545184ddbd9c7f668f4059",
        "bitarray/_util.c",
        "    i = a->nbits / 64;\n    while (i--)\n        x ^=",
        "    i = a->nbits / 64 % 65536;\n    while (i--)\n        x ^=",
        (
            "bitarray/test_parity.py",
            "from bitarray.util import parity, zeros\n\n\ndef test_a_long_array():\n"
            "    bits = zeros(5_000_000)\n    bits[4_500_000] = 1\n    assert parity(bits) == 1\n",
        ),
    ),
    Project(
        "djangorestframework",
        "djangorestframework-3.15.2.tar.gz",
        "36fe88cd2d6c6bec23dca9804bab2ba5517a8bb9d8f47ebc68981b56840107ad",
        "rest_framework/utils/humanize_datetime.py",
        '"%y": "YY",',
        '"%y": "YYYY",',
        (
            "tests/test_short_year.py",
            "from rest_framework.utils.humanize_datetime import date_formats\n\n\n"
            "def test_a_short_year():\n    assert date_formats(['%d.%y']) == 'DD.YY'\n",
        ),
        install="python3 -m venv ../env && "
        "../env/bin/pip install django==4.2.16 pytest==7.4.4 pytest-django==4.9.0 pytz -e .",
        active="../env",
    ),
    Project(
        "networkx",
        "networkx-3.4.2.tar.gz",
        "307c3669428c5362aab27c8a1260aa8f47c4e91d3891f48be0141738d8d053e1",
        "networkx/algorithms/dominating.py",
        "{n for n in nbunch if n in G}",
        "set(nbunch)",
        (
            "networkx/algorithms/tests/test_strangers.py",
            "import networkx as nx\n\n\ndef test_a_node_of_another_graph_is_ignored():\n"
            "    assert nx.is_dominating_set(nx.path_graph(3), [1, 'stranger'])\n",
        ),
        install="python3 -m venv env && env/bin/pip install pytest==8.3.4 -e .",
    ),
    Project(
        "zod",
        "zod-3.25.76.tgz",
        "9e1f1a05f0dd0c1dab64ee91ceb9bf55cd44d35368c70edda80a2fdc70a88377",
        "src/v4/core/util.ts",
        "/[.*+?^${}()|[",
        "/[.*+?^${}()[",
        (
            "src/v4/classic/tests/bar.test.ts",
            'import { expect, test } from "vitest";\nimport * as z from "zod/v4";\n\n'
            'test("a bar in a template is plain text", () => {\n'
            '  expect(z.templateLiteral(["a|b"]).safeParse("a").success).toBe(false);\n});\n',
        ),
        # Its tools are named in the root of a monorepo, which is not published.
        install="npm pkg set scripts.test='vitest run src/v4' && "
        "npm install --save-dev --no-package-lock vitest@3.2.4",
        files={
            "vitest.config.js": 'const conditions = ["@zod/source"];\n'
            "export default { resolve: { conditions }, ssr: { resolve: { conditions } } };\n"
        },
    ),
    Project(
        "fast-json-stringify",
        "fast-json-stringify-6.0.1.tgz",
        "1ed9762502f1527a118a891c29658d57ad3240abd507064056c0deafc6d1ed4b",
        "lib/serializer.js",
        r"/[\u0000-\u001f",
        r"/[\u0000-\u001e",
        (
            "test/separator.test.js",
            "'use strict'\nconst { test } = require('node:test')\nconst build = require('..')\n\n"
            "test('a unit separator in a long string is escaped', (t) => {\n"
            "  const text = 'x'.repeat(50) + String.fromCharCode(31)\n"
            "  t.assert.equal(build({ type: 'string' })(text), JSON.stringify(text))\n})\n",
        ),
    ),
)
