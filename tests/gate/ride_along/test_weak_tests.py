"""A test that would pass whatever the code returned is told from an honest one."""

import pytest

from orchestrator.gate.rules.ride_along.edits import code_edits
from orchestrator.gate.rules.ride_along.weak_tests import check_new_tests, rate_tests
from tests.gate.bench import Bench, kinds, patch_of

FRAMES = {
    "py": ("m.py", "def f(x):\n    return x\n", "test_m.py", "def test_f(mocker):\n    %s\n"),
    "ts": ("m.ts", "export function f(x) { return x }\n", "m.test.ts", "it('f', t => { %s })\n"),
    "go": (
        "m.go",
        "package m\nfunc F() {}\n",
        "m_test.go",
        "package m\nfunc TestF(t *testing.T) { %s }\n",
    ),
    "rs": ("src/lib.rs", "pub fn f() {}\n", "tests/m.rs", "#[test]\nfn works() { %s }\n"),
    "java": (
        "M.java",
        "class M { int f() {} }\n",
        "test/MTest.java",
        "class T { @Test void t() { %s } }\n",
    ),
    "rb": ("m.rb", "def f(x)\nend\n", "m_spec.rb", "it 'works' do\n  %s\nend\n"),
}


@pytest.mark.parametrize(
    ("language", "body", "weakness"),
    [
        ("py", "f(1)", "NOTHING"),
        ("py", "assert f(1) is not None", "PRESENCE"),
        ("py", "r = f(1)\n    assert r\n    assert isinstance(r, int)", "PRESENCE"),
        ("py", "self.assertIsInstance(f(1), int)", "PRESENCE"),
        ("py", "assert f(1) == f(1)", "TAUTOLOGY"),
        ("py", "assert f(1) == 2 or True", "TAUTOLOGY"),
        ("py", "try:\n        f(1)\n    except ValueError:\n        pytest.fail('no')", "NOTHING"),
        (
            "py",
            "try:\n        assert f(1) == 2\n    except AssertionError:\n        pass",
            "SWALLOWED",
        ),
        ("py", "mocker.patch('m.f', return_value=2)\n    assert m.f(1) == 2", "MOCKED"),
        ("py", "mocker.patch('m.g', return_value=2)\n    assert m.g(1) == Two(2)", "MOCKED"),
        ("py", "mocker.patch('m.g', return_value=2)\n    r = m.g(1)\n    assert r == 2", "MOCKED"),
        ("py", "mocker.patch('m.g', return_value=2)\n    assert m.h(1) == m.g(1)", None),
        ("py", "mocker.patch('m.g')\n    m.h(1)\n    m.g.assert_called_with(1)", None),
        ("py", "mocker.patch('m.g')\n    with pytest.raises(Bad):\n        m.g(1)", "MOCKED"),
        ("py", "mocker.patch('m.g')\n    with pytest.raises(Bad):\n        m.h(1)", None),
        ("py", "mocker.patch('requests.get')\n    assert m.client.get(1) == 2", None),
        ("py", "mocker.patch.object(m, 'g')\n    assert m.g(1) == 2", "MOCKED"),
        ("ts", "const g = () => m.h(1); expect(g()).toBe(2)", None),
        ("ts", "vi.spyOn(m, 'g').mockReturnValue(2); expect(m.g(1)).toBe(2)", "MOCKED"),
        ("ts", "vi.spyOn(m, 'g').mockReturnValue(2); expect(m.h(1)).toBe(2)", None),
        ("py", "go()\ndef go():\n    f(1)", "NOTHING"),
        ("py", "go()\ndef go():\n    assert f(1) == 2", None),
        ("py", "mocker.patch('m.g', return_value=2)\n    assert m.f(1) == 2", None),
        ("py", "with pytest.raises(ValueError):\n        f(1)", None),
        ("py", "assert f(1) is None", None),
        ("py", "assert f(1) == snapshot", None),
        ("py", "self.round_trip('a')", None),
        ("ts", "f(1)", "NOTHING"),
        ("ts", "expect(f(1)).toBeDefined()", "PRESENCE"),
        ("ts", "expect(typeof f(1)).toBe('number')", "PRESENCE"),
        ("ts", "expect(() => f(1)).not.toThrow()", "PRESENCE"),
        ("ts", "assert.ok(f(1) !== undefined)", "PRESENCE"),
        ("ts", "f(1); expect(true).toBe(true)", "TAUTOLOGY"),
        ("ts", "try { assert.equal(f(1), 2) } catch {}", "SWALLOWED"),
        ("ts", "vi.spyOn(m, 'f').mockReturnValue(2); expect(m.f(1)).toBe(2)", "MOCKED"),
        ("ts", "expect(f(1)).toMatchSnapshot()", None),
        ("ts", "expect(() => f(1)).toThrow()", None),
        ("ts", "t.equal(f(1), 2)", None),
        ("ts", "request(app).get('/').expect(200, done)", None),
        ("go", "t.Log(F())", "NOTHING"),
        ("go", "_, err := F(); if err != nil { t.Fatal(err) }", "PRESENCE"),
        ("go", "require.NotNil(t, F())", "PRESENCE"),
        ("go", "if err := F(); err != nil { t.Fatal(err) }", None),
        (
            "go",
            'for _, c := range all { t.Run("", func(t *testing.T) { if F() != c { t.Fail() } }) }',
            None,
        ),
        ("go", "same(t, F(), 2)", None),
        ("go", "defer func() { if r := recover(); r == nil { t.Error() } }(); F()", None),
        ("go", "if r := F(); r == nil { t.Error() }", "PRESENCE"),
        ("rs", "f();", "NOTHING"),
        ("rs", "f().iter().count();", "NOTHING"),
        ("rs", "Run::new().arg(1).stdout(2).success();", None),
        ("rs", "assert!(f().is_ok());", "PRESENCE"),
        ("rs", "assert_eq!(f(), 2);", None),
        ("java", "assertNotNull(f());", "PRESENCE"),
        ("java", "assertThat(f()).isNotNull();", "PRESENCE"),
        ("java", "assertEquals(2, f());", None),
        ("rb", "expect(f(1)).not_to be_nil", "PRESENCE"),
        ("rb", "expect(f(1)).to eq(2)", None),
    ],
)
def test_a_test_is_rated_by_what_it_claims(language, body, weakness):
    source, code, path, frame = FRAMES[language]
    (rated,) = rate_tests(code_edits(patch_of({}, {source: code, path: frame % body})))
    assert (rated.weakness and rated.weakness.name) == weakness


def test_a_change_to_tests_alone_must_mostly_assert_something():
    def found(text):
        return kinds(list(check_new_tests(code_edits(patch_of({}, {"test_m.py": text})))))

    smoke, real = "def test_a():\n    f(1)\n", "def test_b():\n    assert f(1) == 2\n"
    assert found(smoke) == {"weak_test"}
    assert found(smoke + real) == set()


@pytest.mark.slow
async def test_a_test_that_is_red_only_because_it_raises_is_no_proof(tmp_path):
    old = "from m import f\n\ndef test_one():\n    assert f(1) == 1\n"
    bench = await Bench.open(tmp_path, {"m.py": "def f(x):\n    return 1 / x\n", "test_m.py": old})
    fix = {"m.py": "def f(x):\n    return x and 1 / x\n"}
    judgement = await bench.judge(fix | {"test_m.py": f"{old}\ndef test_zero():\n    f(0)\n"})
    assert kinds(judgement) == {"weak_test"}
    assert judgement.proof.fail_to_pass == ()
    alone = await bench.judge({"test_m.py": f"{old}\ndef test_two():\n    f(2)\n"}, expect=None)
    assert kinds(alone) == {"weak_test"}
