"""The definitions that a study uses from a script or a notebook, without the rest of it."""

import ast
import inspect
import linecache
import math
import re
import symtable
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, ModuleType
from typing import Any

MAIN = "__main__"
NOT_KEPT = "# Not kept: "
_DEFINITIONS = (ast.ClassDef, ast.FunctionDef)


def names_in_main(saved_config: str) -> set[str]:
    """The names that the config takes from `__main__`, or else all that is defined there."""
    if named := set(re.findall(rf"\b{MAIN}[.:](\w+)", saved_config)):
        return named
    # A function that is running now has started the study, and is no part of it.
    running = {frame.frame.f_code for frame in inspect.stack(context=0)}
    return {
        name
        for name, value in vars(sys.modules[MAIN]).items()
        if _is_defined_in_main(value) and getattr(value, "__code__", None) not in running
    }


def excerpt_of_main(names: set[str]) -> str:
    """A module with these names, and the imports, constants and definitions that they use."""
    namespace = vars(sys.modules[MAIN])
    imports: set[str] = set()
    statements: dict[str, str] = {}
    seen: set[str] = set()
    pending = set(names)
    while pending := (pending - seen) & namespace.keys():
        seen.add(name := pending.pop())
        value = namespace[name]
        if _is_defined_in_main(value) and (source := _source_of(value)):
            pending |= set(_globals_used(symtable.symtable(source, MAIN, "exec")))
            imports |= set(_submodule_imports(source))
            if name != value.__name__:
                pending.add(value.__name__)
                source = f"{name} = {value.__name__}"
            statements[name] = source
        elif statement := _import_of(name, value):
            imports.add(statement)
        elif _is_literal(value):
            statements[name] = f"{name} = {value!r}"
        else:
            statements[name] = (
                f"{NOT_KEPT}{MAIN}.{name} ({type(value).__name__}), for want of source"
            )
    header = ['"""What the study uses from the script or notebook that ran it."""']
    if type(namespace.get("annotations")).__module__ == "__future__":
        header.append("from __future__ import annotations")
    in_order = [statements[name] for name in namespace if name in statements]
    return "\n\n\n".join(["\n".join([*header, *sorted(imports)]), *in_order]) + "\n"


def _is_defined_in_main(value: Any) -> bool:
    return callable(value) and hasattr(value, "__qualname__") and value.__module__ == MAIN


def _source_of(value: Any) -> str | None:
    """`inspect.getsource` fails for a notebook's class, whose cell only its methods know."""
    if value.__qualname__ != value.__name__:  # made inside a function, whose variables it needs
        return None
    members = vars(value).values() if isinstance(value, type) else [value]
    codes = [getattr(inspect.unwrap(member), "__code__", None) for member in members]
    places = [
        (code.co_filename, code.co_firstlineno) for code in codes if isinstance(code, CodeType)
    ]
    for file, line in [*places, (getattr(sys.modules[MAIN], "__file__", ""), None)]:
        lines = linecache.getlines(file)
        with suppress(SyntaxError):
            for node in ast.walk(ast.parse("".join(lines))):
                if isinstance(node, _DEFINITIONS) and node.name == value.__name__:
                    first = min(part.lineno for part in [node, *node.decorator_list])
                    last = node.end_lineno or first
                    if line is None or first <= line <= last:
                        text = "".join(lines[first - 1 : last]).rstrip()
                        return ast.unparse(node) if node.col_offset else text
    return None


def _globals_used(table: symtable.SymbolTable) -> Iterator[str]:
    for symbol in table.get_symbols():
        if symbol.is_global() and symbol.is_referenced() and not symbol.get_name().endswith("__"):
            yield symbol.get_name()
    for inner in table.get_children():
        yield from _globals_used(inner)


def _submodule_imports(source: str) -> Iterator[str]:
    """`import package.module` leaves only `package` among the globals."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and (path := ast.unparse(node)) in sys.modules:
            yield f"import {path}"


def _import_of(name: str, value: Any) -> str | None:
    if isinstance(value, ModuleType):
        return f"import {value.__name__}" + ("" if value.__name__ == name else f" as {name}")
    module, defined_as = getattr(value, "__module__", MAIN), getattr(value, "__name__", name)
    if module == MAIN or not isinstance(module, str) or not isinstance(defined_as, str):
        return None
    parts = module.split(".")
    # The shortest path is the public one, which other versions of the package have too.
    for home in (".".join(parts[:length]) for length in range(1, len(parts) + 1)):
        if getattr(sys.modules.get(home), "__dict__", {}).get(defined_as) is value:
            return f"from {home} import {defined_as}" + (
                "" if defined_as == name else f" as {name}"
            )
    return None


def _is_literal(value: Any) -> bool:
    if type(value) is dict:
        return _is_literal(list(value.items()))
    if type(value) in (list, tuple, set):
        return all(map(_is_literal, value))
    if type(value) is float:
        return math.isfinite(value)
    return value is None or type(value) in (bool, int, str, bytes)
