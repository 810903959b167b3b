"""What the import contracts in pyproject.toml cannot say."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

ROOT = Path(__file__).resolve().parents[1]


def test_no_files_import_each_other_in_a_cycle():
    """Imports inside functions and for type checking count too."""
    graph = grimp.build_graph("engine", "gui", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len([*TopologicalSorter(imports).static_order()]) == len(graph.modules) > 100


def test_a_class_name_means_one_thing():
    """The Python API's classes are the public faces of their namesakes."""
    files = [*ROOT.glob("engine/**/*.py"), *ROOT.glob("gui/**/*.py")]
    names = Counter(
        node.name
        for file in files
        if file.parent != ROOT / "engine" / "app" / "api"
        for node in ast.parse(file.read_text("utf-8")).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, count in names.items() if count > 1] == []
