import pytest

from croissant_tasks.base.suggestions import closest, did_you_mean

KNOWN = ["wine-qda", "wine-lda", "default/label", "prediction"]


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("Wine_QDA", "wine-qda"),
        ("qda-wine", "wine-qda"),
        ("label", "default/label"),
        ("rows/prediction", "prediction"),
        ("my_prediction", "prediction"),
    ],
)
def test_a_name_that_is_not_found_gets_a_hint(name, meant):
    assert did_you_mean(name, iter(KNOWN)) == f'Did you mean "{meant}"?'


@pytest.mark.parametrize("name", ["", "zebra"])
def test_an_unrelated_name_gets_the_other_advice(name):
    assert did_you_mean(name, KNOWN, "See the list.") == "See the list."


@pytest.mark.parametrize("name", ["qda-wine", "label", "my_prediction"])
def test_the_checker_takes_only_typos_for_a_known_name(name):
    assert closest(name, KNOWN) is None
