"""Imports go one way, inside functions too."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import clipsay
from clipsay.models.settings import FAMILIES

SOURCE = Path(clipsay.__file__).parent
# Each may import those before it. docs/architecture.md has the same order.
LAYERS = """errors settings cores progress storage caching arrays suffixes results video datasets
    arguments inputs backbones text metrics coco features checking models training models.recurrent
    family experiments cluster search outputs pipeline report web cli __main__""".split()  # noqa: SIM905


def name_of(path):
    return ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")


MODULES = {name_of(path): path for path in SOURCE.rglob("*.py") if path != SOURCE / "__init__.py"}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        for name in (n.removeprefix("clipsay.") for n in names if n.startswith("clipsay.")):
            yield name if name in MODULES else name.rpartition(".")[0]


IMPORTS = {name: set(imported_by(path)) & MODULES.keys() for name, path in MODULES.items()}


def family_of(module):
    return next((name for name in FAMILIES if f"{module}.".startswith(f"models.{name}.")), None)


def layer_of(module):
    if family_of(module):
        return LAYERS.index("family")
    shared = "models.recurrent"
    return LAYERS.index(shared if module.startswith(shared) else module.partition(".")[0])


def test_no_module_imports_what_imports_it():
    assert len([*TopologicalSorter(IMPORTS).static_order()]) == len(MODULES) > 100


def test_no_package_imports_a_higher_one():
    pairs = [(module, other) for module, others in IMPORTS.items() for other in others]
    assert [pair for pair in pairs if layer_of(pair[0]) < layer_of(pair[1])] == []


def test_only_a_family_imports_its_own_folder():
    pairs = [(module, other) for module, others in IMPORTS.items() for other in others]
    assert [pair for pair in pairs if family_of(pair[1]) not in (None, family_of(pair[0]))] == []
