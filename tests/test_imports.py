from graphlib import TopologicalSorter

import grimp


def test_no_circle_of_imports():
    """Those within functions, and those for type checkers alone, count too."""
    graph = grimp.build_graph("eckart", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules
