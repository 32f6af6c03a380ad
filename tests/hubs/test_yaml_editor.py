import random
from copy import deepcopy
from pathlib import Path

import pytest
import yaml
from huggingface_hub import ModelCard
from projects import reported, write

import croissant_tasks as ct
from croissant_tasks.base.json_text import Number, one_line
from croissant_tasks.formats.json_yaml import read_yaml
from croissant_tasks.hubs.yaml_editor import YamlEditor

PATH = Path("README.md")
WORDS = [*"no null 007 1e3 0.50 ~ - --- ... << &a *a !t #x é 😀 2026-01-02 1:30 ' \"".split()]
WORDS += [
    "",
    " ",
    "a: b",
    "a, b]",
    "\n",
    "\n\n---\n",
    "\r",
    "\t",
    "\x00",
    "\x85",
    "\u2028",
    "\ufeff",
]
NUMBERS = [7, 0.5, 1e-7, *map(Number, ["0.70", "1e-05", "2.5E+3", "1E3", "-0.0"]), True, None]


def value(chance, depth, scalars):
    kind = chance.choice(["list", "dict", "scalar"] if depth else ["scalar"])
    if kind == "scalar":
        return scalars()
    items = [value(chance, depth - 1, scalars) for _ in range(chance.randint(1, 3))]
    return items if kind == "list" else dict(zip("abc", items, strict=False))


def test_an_edited_text_reads_as_the_old_data_with_just_the_edits():
    chance = random.Random(0)

    def theirs():
        return value(chance, 2, lambda: chance.choice(["x", "two\nlines\n", "a # b", 5, None]))

    def ours():
        def text():
            return "".join(chance.choices(WORDS, k=chance.randint(1, 3)))

        return value(chance, 2, lambda: chance.choice([text(), chance.choice(NUMBERS)]))

    for _ in range(60):
        shared = {"x": 1}  # PyYAML writes it once, and then as an alias.
        data = {"first": shared, "list": [theirs(), chance.choice([theirs(), shared])]}
        data |= {"score": {"value": 1}, "last": [theirs()]}
        style = {"default_flow_style": chance.choice([False, None]), "sort_keys": False}
        style |= {"indent": chance.choice([2, 4]), "default_style": chance.choice([None, '"'])}
        before = f"# Mine.\n{yaml.safe_dump(data, **style)}# The end.\n"
        editor, expected = YamlEditor(before, top := read_yaml(PATH, before)), deepcopy(data)
        for key in chance.sample(["new", "list", "last"], 2):
            items = [ours() for _ in range(3)]
            editor.extend(top[key], items)
            expected[key] = [*expected.get(key, []), *items]
        expected["score"]["value"] = chance.choice(NUMBERS)
        editor.replace(top["score"]["value"], expected["score"]["value"])
        after, edited = editor.edited()
        assert yaml.safe_load(after) == expected
        assert one_line(edited.data) == one_line(read_yaml(PATH, after).data)
        assert after.startswith("# Mine.\n") and "\n# The end.\n" in after


RESULT = "{task: {type: t}, dataset: {type: spam, name: Spam}, metrics: [%s]}"


@pytest.mark.parametrize(
    "matter",
    [
        "{license: mit}",
        "license: mit\n...",
        "tags: &both [a]\nkeywords: *both",
        "keywords: &both [a]\ntags: *both",
        "defaults: &all {tags: [a]}\n<<: *all",
        "best: &m {type: accuracy, value: 0.1}\n"
        f"model-index: [{{name: m, results: [{RESULT % '*m'}]}}]",
    ],
)
def test_a_layout_whose_other_keys_would_change_is_refused(tmp_path, matter):
    readme = write(tmp_path / "README.md", text := f"---\n{matter}\n---\n")
    with pytest.raises(ct.InputError, match="cannot be edited safely"):
        ct.embed(reported("m", 0.5), readme)
    assert readme.read_text() == text


def test_a_card_that_huggingface_hub_wrote_without_metadata_gains_scores(tmp_path):
    ModelCard("---\n{}\n---\n# Mine").save(readme := tmp_path / "README.md")
    ct.embed(reported("m", 0.5), readme)
    assert [found.metric_value for found in ModelCard.load(readme).data.eval_results] == [0.5]


def test_scores_and_the_tag_are_added_together_after_a_last_list_of_tags(tmp_path):
    readme = write(tmp_path / "README.md", "---\ntags:\n- mine\n---\n")
    ct.embed(reported("m", 0.5), readme)
    matter = yaml.safe_load(readme.read_text().split("---\n")[1])
    assert matter["tags"] == ["mine", "croissant-tasks"]
    assert [model["name"] for model in matter["model-index"]] == ["m"]
