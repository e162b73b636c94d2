"""`WeakProof` finds tests that fail on the old source for a reason other than its behaviour."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import Self

from orchestrator.gate.reading.patch import File, as_text
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.running.cases import is_green
from orchestrator.gate.running.trial import Trial
from worktrees.checks.layout import is_test_file, is_test_support
from worktrees.checks.report import Case, Report, Status
from worktrees.languages.nodes import line
from worktrees.languages.parsing import MAX_PARSED, parse
from worktrees.languages.tokens import tokenize, words

# A value of a plain type where an object was expected is wrong behaviour, whatever it lacks.
_WRONG_VALUE = re.compile(
    r"'(NoneType|str|bytes|int|float|bool|list|tuple|dict|set)' object has no"
)
_MISSING = re.compile(
    r"(?:cannot import name|No module named|NameError: name|unexpected keyword argument"
    r"|has no attribute"
    r"|does not have the attribute|Cannot find module|does not provide an export named"
    r"|No such file or directory:|undefined (?:method|local variable or method)) [`'\"]([^'\"\n]+)"
    r"|\b(\w+)\)? is not (?:a function|a constructor|defined)"
)
_PROBE = re.compile(
    r"""\b(?:hasattr|getattr|find_spec|toHaveProperty)\([^\n]{0,80}?["'](?:\w+\.)*(\w+)["']"""
    r"""|["'](\w+)["'] in (?:dir\(|vars\(|\S+\.__(?:dict|all)__|\S*signature\()"""
    r"|\btypeof \(?(?:\w+\.)*(\w+)"
)
_CATCHES_MISSING = re.compile(r"except \(?(ImportError|ModuleNotFoundError|AttributeError)")
_READS_CODE = re.compile(r"\bgetsource(lines)?\b|\.__code__|\bdis\.\w+\(")
_READS_DOCS = re.compile(r"\.__doc__|\bgetdoc\(")
_READS_FILE = re.compile(
    r"\b(open|read_(text|bytes|to_string)|[rR]eadFile(Sync)?|include_str|linecache|grep)\b"
)
_FINDS_FILE = re.compile(r"\b(exists(Sync)?|is_?file|[sS]tat)\(")
_PRINTS_FUNCTION = re.compile(r"\b(\w+)\.toString\(\)|\bString\((?:\w+\.)*(\w+)\)")
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_FRAME = re.compile(
    r'^(\S+):\d+: |File "([^"]+)", line \d+|\bat .*?([^\s(]+):\d+:\d+', re.MULTILINE
)


class WeakProof:
    def __init__(self, trial: Trial, callers: dict[str, set[str]]) -> None:
        """`callers` holds the words of each base source file that a traceback passes through."""
        self._trial = trial
        self._callers = callers
        self._sources = trial.patch.having(FileRole.SOURCE)
        self._imported = cache(lambda path: _imported(path, trial.texts.get(path, "")))

    @classmethod
    async def gather(cls, trial: Trial, failures: Iterable[Case]) -> Self:
        pool = trial.runs.pool
        paths = {
            path for c in failures if _MISSING.search(c.message) for path in _frames(c.message)
        }
        base = trial.patch.base
        found = await pool.mirror.read_many(base, paths, limit=MAX_PARSED) if paths else {}
        callers = {
            path: words(as_text(data))
            for path, data in found.items()
            if not is_test_file(path, pool.project) and not is_test_support(path, pool.project)
        }
        return cls(trial, callers)

    def is_own(self, case: Case) -> bool:
        """Whether the test is new or edited, or could not pass on the base in any case."""
        edit = self._trial.edits.get(case.file or "")
        edited = edit is not None and case.name in edit.touched
        return edited or not is_green(self._trial.predecessors.get(case.id))

    def missing_name(self, case: Case, outcome: Case, report: Report) -> bool:
        """Whether the test itself asked for a name that the change brings in."""
        if outcome.id in dict(report.unnamed) or (not outcome.id and report.timed_out):
            return False
        found = list(_MISSING.finditer(_WRONG_VALUE.sub("", outcome.message)))
        if not found:
            # Python says why a file did not load. Elsewhere it is the compiler that refused.
            unloaded = outcome.status is Status.ERROR and not outcome.name
            return unloaded and not (case.file or "").endswith(".py")
        name = found[-1][1] or found[-1][2]
        parts = words(name.rpartition("/")[2] if "/" in name else name.rpartition(".")[2])
        new = parts & self._introduced & self._asked_for
        # Where the old source asks for the name, its absence is the bug.
        callers = (self._callers.get(path, set()) for path in _frames(outcome.message))
        return bool(new) and not any(new & used for used in callers)

    def probes(self, case: Case) -> bool:
        """Whether the test asks if a new name is there, so that its absence raises nothing."""
        code, edit = self._code(case), self._trial.edits.get(case.file or "")
        asked = {name for groups in _PROBE.findall(code) for name in groups if name}
        if edit and edit.file.path in self._catching:
            asked |= words(code) & self._defined
        if _SCRIPT.search(case.file or ""):
            asked |= _exports_read(code, self._imported(case.file or ""))
        if _FINDS_FILE.search(code) and self._new_files & _file_names(code):
            return True
        return any(name not in self._used_before for name in asked & self._introduced)

    def reads_code(self, case: Case) -> bool:
        code = self._code(case)
        if _READS_CODE.search(code) or (_READS_DOCS.search(code) and not self._handles_docs):
            return True
        if "__version__" in code and "__version__ =" in self._added:
            return True
        printed = {"".join(groups) for groups in _PRINTS_FUNCTION.findall(code)}
        if any(f"function {name}(" in file.new for name in printed for file in self._sources):
            return True
        named = re.search(r"\w\.__file__|require\.resolve", code) or self._programs & _file_names(
            code
        )
        return bool(named and _READS_FILE.search(code))

    def _code(self, case: Case) -> str:
        """The test's text, with that of the helpers which the change adds and the test names."""
        found, edit = self._trial.definition(case), self._trial.edits.get(case.file or "")
        if not found or not edit:
            return found.text if found else ""
        used = words(found.text) - {case.name}
        helpers = (text for name, text in _added_names(edit.file) if name in used)
        return "\n".join([found.text, *helpers])

    @cached_property
    def _new_files(self) -> set[str]:
        return {file.path.rpartition("/")[2] for file in self._sources if file.is_new}

    @cached_property
    def _added(self) -> str:
        return "\n".join(line for file in self._sources for line in file.added.values())

    @cached_property
    def _introduced(self) -> set[str]:
        paths = (file.path for file in self._sources if file.is_new or file.path != file.old_path)
        return words(self._added) | words(" ".join(paths))

    @cached_property
    def _defined(self) -> set[str]:
        return {name for file in self._sources for name, _ in _added_names(file)}

    @cached_property
    def _used_before(self) -> set[str]:
        """A name that only a comment or a docstring mentions is still new."""
        tokens = (token for file in self._sources for token in tokenize(file.old_path, file.old))
        return words(" ".join(token.text for token in tokens))

    @cached_property
    def _asked_for(self) -> set[str]:
        changed = (file.new for file in self._trial.patch.files if file.on_test_side)
        return words("\n".join((*self._trial.texts.values(), *changed)))

    @cached_property
    def _catching(self) -> set[str]:
        tests = self._trial.patch.having(FileRole.TEST)
        return {
            file.path for file in tests if any(map(_CATCHES_MISSING.search, file.added.values()))
        }

    @cached_property
    def _programs(self) -> set[str]:
        return {file.path.rpartition("/")[2] for file in self._sources if file.is_program}

    @cached_property
    def _handles_docs(self) -> bool:
        """Whether docstrings are part of what the changed code does, as in a decorator."""
        return bool({"__doc__", "wraps", "update_wrapper"} & (self._used_before | self._introduced))


def _added_names(file: File) -> Iterator[tuple[str, str]]:
    """The names that added lines define or import, each with what was added to its definition."""
    code = file.new_code
    for symbol in code.symbols if code else ():
        if symbol.line in file.added:
            yield symbol.name, "\n".join(file.added.get(number, "") for number in symbol.lines)
    for name in code.imports if code else ():
        if line(name.node) in file.added and not name.full.endswith(name.bound):
            yield name.bound, name.full


def _imported(path: str, text: str) -> set[str]:
    code = parse(path, text)
    return {name.bound for name in code.imports} if code else set()


def _exports_read(code: str, imported: set[str]) -> set[str]:
    """What a script takes from a module without calling it, which is `undefined` if missing."""
    members = re.findall(r"\b(\w+)\.(\w+)\b(?!\()", code)
    members += ((owner, name) for name, owner in re.findall(r"(\w+)['\"] in (\w+)", code))
    plain = imported.intersection(re.findall(r"\b(\w+)\b(?![(.])", code))
    return plain | {name for owner, name in members if owner in imported}


def _file_names(code: str) -> set[str]:
    """Whatever in the code could be a file's name. The path of an import is not."""
    return set(re.findall(r"[\w.-]+", re.sub(r"\b(require|import)\([^)]*\)", "", code)))


def _frames(message: str) -> set[str]:
    """The paths in a traceback, with every tail that could be the path within the repository."""
    frames = ("".join(groups).strip("/").split("/") for groups in _FRAME.findall(message))
    return {"/".join(parts[start:]) for parts in frames for start in range(len(parts))}
