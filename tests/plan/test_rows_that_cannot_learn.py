"""A row whose figure would be chance, whatever the method is worth, is refused."""

import pytest

from raycl.contract.toys import TINY
from raycl.errors import InputError
from raycl.methods.loading.registry import built_in_methods
from tests.data.miniatures import put
from tests.methods.contract import supplied_for
from tests.support import DIGITS, DOMAINS, finish, plan_of, run_of

WITHIN_TASK = [name for name, method in built_in_methods().items() if method.loss_within_task]
PLUGIN = """
import raycl

class Mine(raycl.Method, name="mine"):
    def predictor(self):
        return lambda batch: {logits}
"""


@pytest.mark.parametrize("name", WITHIN_TASK)
def test_a_loss_within_a_task_is_refused_a_task_of_one_class(tmp_path, name):
    with pytest.raises(InputError, match=rf"methods\[0\]: in digits, tasks? 1.* one class. The loss of {name} "):
        run_of(tmp_path, name, supplied_for(built_in_methods()[name]), TINY | {"tasks": 4})


def test_only_the_tasks_on_which_it_descends_count_with_all_their_classes(tmp_path):
    late = DIGITS | {"tasks": 2, "base": 9}
    with pytest.raises(InputError, match="task 2 has one class"):
        run_of(tmp_path, "l2p", dataset=late)
    assert len(plan_of(tmp_path, methods=["aper", "ncm", "er"], datasets=[late]).experiments) == 3
    assert run_of(tmp_path, "l2p", dataset=DOMAINS).inputs.stream.sizes == (10, 0, 0)
    parts = [{"name": "digits", "subset": names} for names in (["one", "two"], ["one"])]
    with pytest.raises(InputError, match="task 2 has one class"):
        run_of(tmp_path, "l2p", dataset=DOMAINS | {"parts": parts})


@pytest.fixture
def numbered(tmp_path, awkward_digits):
    """Three classes in folders 1, 2 and 3."""
    for split in ("train", "test"):
        (folder := tmp_path / "data" / split).mkdir(parents=True)
        for number, name in enumerate(("one", "two", "three"), 1):
            (folder / str(number)).symlink_to(f"{awkward_digits['root']}/{split}/{name}")
    return {"name": "numbered", "root": str(tmp_path / "data"), "tasks": 1}


def test_a_plugin_that_does_not_declare_text_is_refused_only_if_it_reads_the_prompts(tmp_path, numbered):
    def run(logits):
        file = put(tmp_path / "mine.py", PLUGIN.format(logits=logits))
        return run_of(tmp_path, "mine", dataset=numbered, plugins=[str(file)])

    assert finish(run("batch.features[:, :3]"))
    with pytest.raises(InputError, match=r"mine reads the classes' prompts, but .*1, 2, 3"):
        finish(run("batch.features @ self.text_features().T"))
