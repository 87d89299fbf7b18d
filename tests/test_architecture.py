"""Imports run one way, and no folder is crowded. Imports inside functions count too."""

from collections import Counter
from graphlib import TopologicalSorter

import grimp
import pytest

# What each package may import besides itself.
PACKAGES = {
    "runtime": set(),
    "calibration": {"runtime"},
    "training": {"runtime"},
    "export": {"runtime", "calibration", "training"},
}
# The parts of a package, lowest first. Each imports only from the layers before its own.
LAYERS = {
    "runtime": [
        "allocator arrays errors prefetch stopwatch telemetry",
        "frames schema verdicts",
        "inputs",
        "explain",
        "scoring",
        "model",
        "result",
        "misreading",
        "scorer",
        "info",
        "line",
        "cli",
        "__main__",
    ],
    "runtime.line": [
        "health shots",
        "parts sources verdicts",
        "models outputs picking",
        "cameras record",
        "replay",
        "settings station",
        "http plc",
        "assembly",
    ],
}
MOST_MODULES = 13


@pytest.fixture(scope="module")
def imports():
    """Each module, with those of the project that it imports."""
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}


def between_parts(imports, prefix):
    """The imports that lead from one part below `prefix` to another, and those two parts."""
    for module, imported in imports.items():
        for other in imported:
            if module.startswith(prefix) and other.startswith(prefix):
                own, theirs = (name.removeprefix(prefix).split(".")[0] for name in (module, other))
                if own != theirs:
                    yield (module, other), own, theirs


def test_packages_import_one_way(imports):
    crossings = between_parts(imports, "")
    assert not [edge for edge, own, theirs in crossings if theirs not in PACKAGES[own]]


@pytest.mark.parametrize("package", LAYERS)
def test_each_layer_imports_only_lower_ones(imports, package):
    level = {part: n for n, layer in enumerate(LAYERS[package]) for part in layer.split()}
    parts = {name.rpartition(".")[2] for name in imports if name.rpartition(".")[0] == package}
    assert parts == level.keys(), "give each part its layer"
    crossings = between_parts(imports, f"{package}.")
    assert not {edge for edge, own, theirs in crossings if level[theirs] >= level[own]}


def test_runtime_does_not_reach_up_through_its_public_names(imports):
    assert not [m for m in imports if m.startswith("runtime.") and "runtime" in imports[m]]


def test_no_modules_import_each_other_in_a_cycle(imports):
    TopologicalSorter(imports).prepare()  # raises, and names the cycle


def test_no_folder_is_crowded(imports):
    folders = {module.rpartition(".")[0] for module in imports}
    files = (module for module in imports.keys() - folders if not module.endswith("__main__"))
    sizes = Counter(module.rpartition(".")[0] for module in files)
    assert not {folder: size for folder, size in sizes.items() if size > MOST_MODULES}
