from benchmarks.reproduced import HERE, PAGE, page, read_all
from raycl.methods.loading.registry import built_in_methods


def test_the_page_is_what_the_committed_results_generate():
    assert PAGE.read_text(encoding="utf-8") == page(), "Run `python -m benchmarks.reproduced`."


def test_each_piece_of_evidence_names_a_method_and_its_test():
    for name, evidence in read_all("evidence").items():
        assert name in built_in_methods()
        assert (HERE.parent / evidence["test"].partition("::")[0]).is_file()
