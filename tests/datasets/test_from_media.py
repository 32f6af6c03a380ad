"""`ct new dataset` for a folder of media, and the problem that `ct new problem` makes of it."""

import hashlib
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from projects import cli

import croissant_tasks as ct
from croissant_tasks.datasets import globs
from croissant_tasks.datasets.dataset import Dataset, validate

LABELS = "file_name,label,size\na.png,007,1\nsub/b.png,cat,2\n"
COCO = '{"images": [{"id": 1, "file_name": "b.jpg"}], "categories": [], "annotations": []}'


@pytest.fixture
def describe(tmp_path):
    def described(files, folder="pets", card="data.json"):
        """A file with no given content holds its own name."""
        for name in files:
            content = files[name] if isinstance(files, dict) and files[name] is not None else name
            (path := tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return ct.new_card("dataset", tmp_path / card, dataset=tmp_path / folder)

    return described


def rows(card, *fields):
    found = Dataset(card.root).records("records")
    return {Path(row["file_name"]).name: tuple(row[name] for name in fields) for row in found}


def with_metadata(text, name="metadata.csv"):
    return {"a.png": None, "sub/b.png": None, name: text}


@pytest.mark.parametrize(
    "folder, card", [("pets", "d.json"), ("pets", "pets/d.json"), ("pets", "cards/d.json")]
)
def test_class_folders_give_labels_and_splits(describe, tmp_path, folder, card):
    import mlcroissant as mlc

    names = ["Train/cat/a.wav", "Train/dog/b.WAV", "test/cat/c.wav", "test/cat/.d.wav", "README"]
    made = describe(names, folder, card)
    assert validate(made.root)[0] == []
    assert rows(made, "label", "split") == {
        "a.wav": ("cat", "train"),
        "b.WAV": ("dog", "train"),
        "c.wav": ("cat", "test"),
    }
    assert rows(made, "audio")["b.WAV"] == (
        f"ct-media/{hashlib.sha256(b'Train/dog/b.WAV').hexdigest()}.wav",
    )
    assert mlc.Dataset(tmp_path / card).metadata.name == "pets"


def test_mlcroissant_gives_the_same_images(describe, tmp_path):
    import mlcroissant as mlc

    image = pytest.importorskip("PIL.Image")
    for shade, kind in enumerate(("cat", "dog")):
        (tmp_path / "pets" / kind).mkdir(parents=True)
        image.new("RGB", (1, 1), (shade, 0, 0)).save(tmp_path / "pets" / kind / "1.png")
    describe([])
    found = mlc.Dataset(tmp_path / "data.json").records("records")
    shades = {row["records/label"]: row["records/image"].getpixel((0, 0))[0] for row in found}
    assert shades == {b"cat": 0, b"dog": 1}


@pytest.mark.parametrize(
    "text",
    [
        LABELS,
        "\ufeff" + LABELS.replace("\n", "\r\n"),
        LABELS.replace("file_name", "File_Name").replace("sub/", ".\\sub\\") + ",,\n\n",
    ],
)
def test_labels_come_from_metadata(describe, text):
    card = describe(with_metadata(text), "my [odd] (a|b) pets")
    assert rows(card, "label", "size") == {"a.png": ("007", 1), "b.png": ("cat", 2)}


def test_each_split_may_have_its_own_metadata_and_its_ids_are_left_out(describe):
    line = '{"file_name": "%s.jpg", "id": "cat-1", "label": %d}\n'
    files = {"train/a.jpg": None, "train/metadata.jsonl": line % ("a", 0)}
    card = describe(files | {"test/b.jpg": None, "test/metadata.jsonl": line % ("b", 1)})
    assert rows(card, "label", "split") == {"a.jpg": (0, "train"), "b.jpg": (1, "test")}
    assert "cat" not in str(rows(card, "id"))


def test_transcripts_make_a_held_out_problem_of_word_errors(describe, tmp_path):
    card = describe({"a.wav": None, "a.txt": "\ufeffHello there\r\n", "b.flac": None, "b.TXT": "7"})
    assert rows(card, "transcript") == {"a.wav": ("Hello there",), "b.flac": ("7",)}
    problem = json.loads(ct.new_card("problem", tmp_path / "p.jsonld", dataset=card).source.text)
    evaluator = problem["evaluator"]
    assert (evaluator["metric"], evaluator["truthField"]) == ("wer", "transcript")
    assert evaluator["idField"] == "id" and problem["dataScope"]["heldOut"] is True


def test_a_folder_needs_no_option_and_gives_no_warning(describe, tmp_path, monkeypatch):
    describe(["cat/a.jpg", "dog/b.jpg"])
    monkeypatch.chdir(tmp_path)
    assert cli("new", "dataset", "pets", "--out", "pets.json").exit_code == 0
    assert Path("pets.json").read_text() == Path("data.json").read_text()
    made = cli("new", "problem", "pets.json")
    assert (made.exit_code, made.stderr) == (0, "")
    assert cli("new", "dataset", "pets", "--dataset", "pets").exit_code == 2


def test_equal_files_get_ids_of_their_own_and_a_warning_across_splits(describe, caplog):
    card = describe({"train/cat/a.jpg": "x", "test/dog/b.jpg": "x"})
    assert len(set(rows(card, "id").values())) == 2 and "in two splits" in caplog.text


@pytest.mark.parametrize(
    "files, message",
    [
        (["notes.csv"], "holds no image, sound or video"),
        (["cat/a.jpg", "dog/b.wav"], "media of several kinds"),
        ({"cat/a.jpg": ""}, "a.jpg is empty"),
        ({"cat/a.jpg": "version https://git-lfs.github.com/spec/v1"}, "Git LFS pointer"),
        (["train/cat/a.jpg", "test/Cat/b.jpg"], "Spell it one way"),
        (["train/cat/a.jpg", "dog/b.jpg"], "none of them holds dog/b.jpg"),
        (["x/cat/a.jpg", "y/dog/b.jpg"], "either of two folders"),
        (["a.wav", "a.txt", "b.wav"], "b.wav has no b.txt"),
        ({"a.wav": None, "a.txt": "é".encode("utf-16")}, "a.txt is not UTF-8"),
        (with_metadata(LABELS + "../c.png,x,3\n"), 'record 3 names "../c.png"'),
        ({"a.jpg": None, "instances.json": COCO}, 'names "b.jpg", which is no image'),
        ({"x/b.jpg": None, "y/b.jpg": None, "instances.json": COCO}, "may be x/b.jpg.*y/b.jpg"),
        ({"b.jpg": None, "instances.json": COCO, "annotations.json": COCO}, "already has"),
        ({"b.jpg": None, "instances.json": COCO.replace("file_", "")}, 'needs a "file_name"'),
        ({"b.jpg": None, "annotations.json": "[1"}, "is taken for COCO's annotations"),
        (with_metadata("name,label\na.png,x\n"), 'needs the column "file_name"'),
    ],
)
def test_a_folder_that_cannot_be_read_one_way_is_refused(describe, tmp_path, files, message):
    with pytest.raises(ct.InputError, match=message):
        describe(files)
    assert [path.name for path in tmp_path.iterdir()] == ["pets"]


PARTS = st.lists(st.sampled_from(["a", "b.x", ".a", "_", "[a]"]), min_size=1, max_size=3)
PATTERN = st.lists(st.sampled_from(["a", "*", "**", "*.x", ".*", "[a]", "**.x"]), min_size=1)


@given(st.lists(PARTS), PATTERN)
def test_selecting_by_folder_agrees_with_matching_each_path(paths, pattern):
    names, forms = ["/".join(parts) for parts in paths], globs._forms("/".join(pattern))
    expected = [n for n in names if any(globs._matches(n.split("/"), form) for form in forms)]
    assert globs.select(names, ["/".join(pattern)], ()) == expected


@pytest.mark.parametrize(
    "text",
    [LABELS.replace(",", ";"), LABELS.replace(",", "\t"), "Our pets\n\n" + LABELS],
    ids=["semicolons", "tabs", "a title"],
)
def test_metadata_is_read_as_spreadsheets_save_it(describe, text):
    made = describe(with_metadata(text))
    assert rows(made, "label", "size") == {"a.png": ("007", 1), "b.png": ("cat", 2)}
