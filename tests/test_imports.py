"""Data flow one way, and so do imports: even those inside functions, or for type checking."""

import ast
import sys
from graphlib import CycleError, TopologicalSorter
from importlib.metadata import packages_distributions, requires
from importlib.util import resolve_name
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import diseasecourse as dc


def imports_between_folders(package):
    """Return the folders and top-level modules that each one imports."""
    graph = {path.stem: set() for path in package.iterdir() if not path.name.startswith("_")}
    lazy = {name: home.split(".")[0] for name, home in dc._HOMES.items()}
    for path in package.rglob("*.py"):
        place = path.relative_to(package.parent).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            names = []
            if isinstance(node, ast.Import):
                names = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), ".".join(place[:-1]))
                names = [f"{module}.{alias.name}" for alias in node.names]
            elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
                names = [f"{node.value.id}.{node.attr}"]
            for top, second, *_ in (f"{name}.".split(".") for name in names):
                target = lazy.get(second, second)
                if top in ("diseasecourse", "dc") and place[1] in graph and target in graph:
                    graph[place[1]] |= {target} - {place[1]}
    return graph


@pytest.fixture(scope="module")
def graph():
    return imports_between_folders(Path(dc.__file__).parent)


def test_no_folder_imports_one_that_imports_it(graph):
    order = list(TopologicalSorter(graph).static_order())
    assert sorted(["models", "fits", "parts", "inference"], key=order.index) == [
        "inference",
        "parts",
        "fits",
        "models",
    ]


def test_every_library_that_is_imported_is_declared():
    declared = {canonicalize_name(Requirement(line).name) for line in requires("diseasecourse")}
    imported = set()
    for path in Path(dc.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.split(".")[0])
    providers = packages_distributions()
    outside = imported - sys.stdlib_module_names - {"diseasecourse"}
    assert "numpy" in outside
    assert not [m for m in outside if not declared & set(map(canonicalize_name, providers[m]))]


def test_the_engine_knows_no_model(graph):
    assert graph["inference"] <= {"errors", "progress"}


@pytest.mark.parametrize(
    "line", ["from ..models import a", "import diseasecourse.models.a", "dc.MEFF"]
)
def test_a_cycle_would_be_found(line, tmp_path):
    package = tmp_path / "diseasecourse"
    for folder, text in {"fits": f"def f():\n    {line}", "models": "from ..fits import a"}.items():
        (package / folder).mkdir(parents=True)
        (package / folder / "a.py").write_text(text, encoding="utf-8")
    with pytest.raises(CycleError):
        TopologicalSorter(imports_between_folders(package)).prepare()
