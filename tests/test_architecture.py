import ast
import importlib
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


# A module or folder imports only from those before it.
LAYERS = {
    "insplearn_core/insplearn": """runtime progress registry data grid channels features sheets
        reading loading recipes search targets tasks checking model storage validation
        cluster_split report fitting kit doctor cli __main__""",
    "simulations/insplearn_sim": """plugin jobs source functionals materials forcefield boxes dimers
        trajectories quantum config report pipeline estimate calibrating commands""",
}


def imports_in(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from ((path, node.module or "", alias.name) for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from ((path, alias.name, None) for alias in node.names)


def module_graph(folder):
    """Each module of a package, with those of the package that it imports anywhere."""
    base = (ROOT / folder).parent
    name_of = {
        path: ".".join(path.relative_to(base).with_suffix("").parts).removesuffix(".__init__")
        for path in (ROOT / folder).rglob("*.py")
    }
    graph = {name: set() for name in name_of.values()}
    for path, module, name in imports_in(folder):
        graph[name_of[path]] |= {f"{module}.{name}" if f"{module}.{name}" in graph else module}
    return {name: imported & graph.keys() for name, imported in graph.items()}


@pytest.mark.parametrize("folder", LAYERS)
def test_imports_run_one_way(folder):
    order = LAYERS[folder].split()
    rank = {name: order.index(name.split(".")[1]) for name in module_graph(folder) if "." in name}
    backward = [
        (name, other)
        for name, imported in module_graph(folder).items()
        for other in imported
        if rank.get(other, len(order)) > rank.get(name, len(order))
    ]
    assert len(rank) > 40
    assert backward == []


@pytest.mark.parametrize("folder", [*LAYERS, "plugins/insplearn_plugins"])
def test_no_modules_import_each_other(folder):
    graph = module_graph(folder)
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph)


def test_the_core_imports_neither_plugins_nor_the_simulation():
    found = list(imports_in("insplearn_core"))
    assert len(found) > 100
    assert [(path, module) for path, module, _ in found if module.startswith("insplearn_")] == []


@pytest.mark.parametrize("folder", ["plugins", "simulations"])
def test_plugins_use_only_public_names_of_the_core(folder):
    used = [each for each in imports_in(folder) if each[1].split(".")[0] == "insplearn"]
    private = [
        (path.name, module, name)
        for path, module, name in used
        if (name, module) != (None, "insplearn")
        and name not in getattr(importlib.import_module(module), "__all__", [])
    ]
    assert used
    assert private == []


@pytest.mark.parametrize("arguments", [["--help"], ["plugins"], ["fit", "--help"]])
def test_listing_and_help_import_nothing_heavy(arguments):
    program = (
        "import sys; from insplearn.cli.main import main; status = main(sys.argv[1:]);"
        "print(status, sorted({'sklearn', 'shap', 'numba', 'pandas', 'numpy'} & set(sys.modules)))"
    )
    run = subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True
    )
    assert run.stdout.splitlines()[-1] == "0 []"


def test_every_public_name_and_command_can_be_imported():
    import insplearn
    from insplearn.cli.main import commands

    assert all(getattr(insplearn, name) for name in insplearn.__all__)
    for target in commands().values():
        module, function = target.split(":")
        assert getattr(importlib.import_module(module), function).__doc__
