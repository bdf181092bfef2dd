from graphlib import TopologicalSorter

import grimp

PACKAGES = ("guidance_site", "host_app", "profiles_app", "ledger_app", "guidance_core")


def test_no_modules_import_each_other_in_a_circle():
    """An import inside a function counts, and so does one for types alone."""
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {one: graph.find_modules_directly_imported_by(one) - {one} for one in graph.modules}
    assert "guidance_core.documents.fields" in imports["guidance_core.documents"]
    # Raises CycleError, which names the circle.
    TopologicalSorter(imports).prepare()
