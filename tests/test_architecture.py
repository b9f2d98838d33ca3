"""import-linter holds the layers. This holds the files inside each."""

import graphlib

import grimp

UPWARD = {"wann.network.network": {"wann.formats.networks", "wann.export.torch_module"}}


def test_no_files_import_each_other_in_a_circle():
    graph = grimp.build_graph("wann", "workers", "search", cache_dir=None)
    imports = {
        module: graph.find_modules_directly_imported_by(module) - UPWARD.get(module, set())
        for module in graph.modules
    }
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) > 100
