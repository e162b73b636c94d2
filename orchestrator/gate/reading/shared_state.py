"""This module finds test code whose effect outlives its test, and so may alter other tests."""

import ast
import re

from orchestrator.gate.reading.patch import File
from orchestrator.gate.reading.syntax import dotted, imports, words

_MUTATOR = re.compile(
    r"update|clear|append|extend|insert|add|pop|remove|discard|setdefault|__set(attr|item)__"
    r"|(set|enable|disable|register|configure)(_\w+)?"
)


def leaks(file: File) -> bool:
    """Whether added code changes state that outlives the test: a module, a class, the process."""
    if not file.new_tree:
        added = "\n".join(file.added.values())
        return file.path.endswith(".py") or (file.path.endswith(".go") and _go_leaks(file, added))
    imported = {bound for _, bound, _ in imports(file.new_tree)}
    imported |= {
        dotted(node.targets[0])
        for node in ast.walk(file.new_tree)
        if isinstance(node, ast.Assign) and re.search(r"import|modules", dotted(node.value))
    } | {"__import__", "vars", "globals"}
    if any(isinstance(n, ast.Expr) and n.lineno in file.added for n in file.new_tree.body):
        return True
    return any(
        getattr(node, "lineno", 0) in file.added and _changes_state(node, imported)
        for node in ast.walk(file.new_tree)
    )


def _go_leaks(file: File, added: str) -> bool:
    """A package's tests share a process, and with it every variable that they do not declare."""
    declared = words(" ".join(re.findall(r"\bvar \w+|[\w, ]{1,200}:=|\bfunc\b.*", file.new)))
    assigned = set(re.findall(r"^\s+(\w+)(?:\.\w+|\[.*\])* = ", added, re.MULTILINE))
    return bool(assigned - declared - {"_"} or re.search(r"func (TestMain|init)\(|var _ =", added))


def _changes_state(node: ast.AST, imported: set[str]) -> bool:
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        return dotted(node).split(".")[0] in imported
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        parts = dotted(node.value).split(".")
        return parts[0] in imported and bool(_MUTATOR.fullmatch(parts[-1]))
    if isinstance(node, ast.Call):
        pattern = (
            r"setattr|delattr|exec|.*\b(patch.*\.start|MonkeyPatch|(environ|__dict__)\.update)"
        )
        return bool(re.fullmatch(pattern, dotted(node)))
    return isinstance(node, ast.keyword) and node.arg == "autouse"
