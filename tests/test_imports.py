"""Any module can be the first that is imported. Only a cycle of imports could prevent that."""

import ast
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.sparse.csgraph import connected_components

import prognofuse


def imported_on_loading(statements: list[ast.stmt]) -> Iterator[str]:
    """Dotted names, of modules or of things in them. Those under `if` are for type checkers."""
    for statement in statements:
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            yield from (f"{statement.module}.{alias.name}" for alias in statement.names)
        elif isinstance(statement, ast.With | ast.Try):
            yield from imported_on_loading(statement.body)


def packages_above(name: str) -> set[str]:
    return {name[:end] for end, letter in enumerate(name) if letter == "."}


def cycles_with_several_ways_in(sources: dict[str, str]) -> list[list[str]]:
    """A package loads before its modules, so a cycle within its `__init__` always runs one way."""
    position = {name: i for i, name in enumerate(sources)}
    loads = np.zeros((len(sources), len(sources)), dtype=bool)
    for name, source in sources.items():
        for imported in (name, *imported_on_loading(ast.parse(source).body)):
            for loaded in {imported, *packages_above(imported)} & position.keys():
                loads[position[name], position[loaded]] = True
    labels = connected_components(loads, connection="strong")[1]
    cycles = ({name for name in sources if labels[position[name]] == n} for n in set(labels))
    ways_in = (sorted(m for m in cycle if not packages_above(m) & cycle) for cycle in cycles)
    return [ways for ways in ways_in if len(ways) > 1]


def test_no_cycle_depends_on_which_module_is_imported_first():
    root, sources = Path(prognofuse.__file__).parent, {}
    for path in root.rglob("*.py"):
        name = ".".join(path.relative_to(root.parent).with_suffix("").parts)
        sources[name.removesuffix(".__init__")] = path.read_text(encoding="utf-8")
    assert cycles_with_several_ways_in(sources) == []


def test_a_cycle_through_another_package_is_found():
    sources = {"a": "from a.run import run", "a.run": "from a.kinds import Kind", "a.kinds": ""}
    assert cycles_with_several_ways_in(sources) == []
    sources |= {"a.run": "from b import helper", "b": "from a.kinds import Kind"}
    assert cycles_with_several_ways_in(sources) == [["a", "b"]]
