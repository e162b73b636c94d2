"""This script lists a checkout's public names, with their members and arguments.

Run it in a checkout of a released commit, and add its output to `released/`.
"""

import ast
from pathlib import Path

PACKAGES = ("orchestrator", "agents", "worktrees", "skills")


def public(name):
    return not name.startswith("_")


def function(node, prefix=""):
    """As `name(either_way;only_by_keyword)`. `_` stands for one that goes only by position."""
    positional = ["_"] * len(node.args.posonlyargs)
    positional += [each.arg for each in node.args.args if each.arg not in ("self", "cls")]
    keywords = [each.arg for each in node.args.kwonlyargs]
    return f"{prefix}{node.name}({','.join(positional)};{','.join(keywords)})"


def assigned(node):
    targets = getattr(node, "targets", None) or [getattr(node, "target", None)]
    return [each for target in filter(None, targets) for each in ast.walk(target)]


def members(node):
    for member in node.body:
        if isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef):
            if any("property" in ast.unparse(each) for each in member.decorator_list):
                yield from [f"{node.name}.{member.name}"] * public(member.name)
            elif public(member.name) or member.name == "__init__":
                yield function(member, f"{node.name}.")
    yield from (f"{node.name}.{name}" for name in attributes(node) if public(name))


def attributes(node):
    fields = [each.id for line in node.body for each in assigned(line) if hasattr(each, "id")]
    own = [
        each.attr
        for each in ast.walk(node)
        if isinstance(each, ast.Attribute)
        and isinstance(each.ctx, ast.Store)
        and getattr(each.value, "id", "") == "self"
    ]
    return dict.fromkeys([*fields, *own])


def names(path):
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.ClassDef) and public(node.name):
            yield node.name
            yield from members(node)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and public(node.name):
            yield function(node)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            found = [each.id for each in assigned(node) if isinstance(each, ast.Name)]
            yield from ast.literal_eval(node.value) if found == ["__all__"] else ()
            yield from filter(public, found)


if __name__ == "__main__":
    for path in sorted(path for package in PACKAGES for path in Path(package).rglob("*.py")):
        if "hooks" not in path.parts:  # They run inside a project's test runner, not here.
            print(".".join(path.with_suffix("").parts).removesuffix(".__init__"), *names(path))
