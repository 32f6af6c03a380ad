"""Media are files: referred to by hash, handed over as they are, and never copied into a run."""

import errno
import hashlib
import io
import json
import os
import random
import shutil
import zipfile
from pathlib import Path
from unittest.mock import Mock, patch

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from outside import in_ci
from projects import LAB, cli, edit, write

import croissant_tasks as ct
from croissant_tasks.datasets.mlcroissant_adapter import croissant_context
from croissant_tasks.process import sandbox

# A "picture" of a cat has an even last byte. The program writes down all else that it can see.
PROGRAM = """
import csv, json, os
rows = [json.loads(line) for line in open(os.environ["CT_DATA"])]
key = "id" if "id" in rows[0] else "row"
with open("predictions.csv", "w", newline="") as file:
    table = csv.writer(file)
    table.writerow([key, "prediction"])
    for row in rows:
        table.writerow([row[key], "dog" if open(row["image"], "rb").read()[-1] % 2 else "cat"])
        print(row, os.path.realpath(row["image"]), os.stat(row["image"]).st_mtime)
print(len(os.listdir("ct-media")), "files")
"""


def picture(kind, number):
    return (
        b"\xff\xd8\xff" + random.Random(f"{kind}{number}").randbytes(500) + bytes([kind == "dog"])
    )


PETS = {
    f"{split}/{kind}/{kind}_{n}.jpg": picture(kind, n)
    for split, numbers in (("train", range(3)), ("test", range(3, 11)))
    for kind in ("cat", "dog")
    for n in numbers
}


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def holds_media(folder):
    return any(p.read_bytes() in PETS.values() for p in folder.rglob("*") if p.is_file())


def records(run, name="test"):
    return [json.loads(line) for line in (run / f"inputs/{name}.jsonl").read_text().splitlines()]


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path / "home")
    return tmp_path / "home"


def contract(home, program=PROGRAM, change=None, dataset="data.json", **problem):
    """From `data.json` to a frozen contract whose code is the folder that holds everything."""
    about = {"description": "Pets.", "license": "MIT", "name": "Pets"}
    ct.new_card(
        "problem", "problem.jsonld", id=LAB + "problem", dataset=dataset, **about, **problem
    )
    if change:
        edit(home / "problem.jsonld", change)
    write(home / "predict.py", program)
    ct.new_card("solution", "solution.jsonld", task="problem.jsonld", **about)
    ct.new_card("contract", "claim.jsonld", task="problem.jsonld", solution="solution.jsonld")
    ct.freeze("claim.jsonld")
    return home / "claim.jsonld"


def described(home, folder="pets"):
    ct.new_card("dataset", "data.json", dataset=put(home / folder, PETS), id=LAB + "pets")
    return home


@pytest.fixture
def pets(home):
    return contract(described(home))


def by_hand(home, files, fields):
    card = {"@context": croissant_context(), "@type": "sc:Dataset", "name": "pets"}
    card |= {"conformsTo": "http://mlcommons.org/croissant/1.0", "url": LAB + "pets"}
    fields = [
        {"@type": "cr:Field", "@id": f"pets/{name}", "dataType": f"sc:{kind}", "source": source}
        for name, (kind, source) in fields.items()
    ]
    sets = [{"@type": "cr:RecordSet", "@id": "pets", "field": fields}]
    write(home / "data.json", card | {"distribution": files, "recordSet": sets})
    return home


def file_object(path, form):
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    head = {"@type": "cr:FileObject", "@id": "file"}
    return head | {"contentUrl": path.name, "encodingFormat": form, "sha256": digest}


def in_file_set(home, zipped=False):
    """As Croissant's own examples are: the id is the file's name, and the label its folder."""
    files = [{"@type": "cr:FileSet", "@id": "set", "encodingFormat": "image/jpeg"}]
    files[0]["includes"] = "pets/*/*/*.jpg"
    if zipped:
        with zipfile.ZipFile(home / "pets.zip", "w") as archive:
            for name, content in PETS.items():
                archive.writestr(f"pets/{name}", content)
        files[0]["containedIn"] = {"@id": "file"}
        files.append(file_object(home / "pets.zip", "application/zip"))
    else:
        put(home / "pets", PETS)

    def part(name, regex=None):
        source = {"fileSet": {"@id": "set"}, "extract": {"fileProperty": name}}
        return source | ({"transform": {"regex": regex}} if regex else {})

    fields = {"id": ("Text", part("filename")), "path": ("Text", part("fullpath"))}
    fields["label"] = "Text", part("fullpath", "/(cat|dog)/")
    fields["split"] = "Text", part("fullpath", "/(train|test)/")
    return by_hand(home, files, fields | {"image": ("ImageObject", part("content"))})


def in_parquet(home, transform=None):
    rows = [
        {"id": n, "source": name, "image": {"bytes": content, "path": name}}
        | dict(zip(("split", "label"), name.split("/"), strict=False))
        for n, (name, content) in enumerate(PETS.items())
    ]
    pq.write_table(pa.Table.from_pylist(rows), home / "pets.parquet")
    kinds = {"id": "Integer", "image": "ImageObject"}
    fields = {
        name: (
            kinds.get(name, "Text"),
            {"fileObject": {"@id": "file"}, "extract": {"column": name}},
        )
        for name in rows[0]
    }
    fields["image"][1].update({"transform": transform} if transform else {})
    return by_hand(home, [file_object(home / "pets.parquet", "application/x-parquet")], fields)


LAYOUTS = {
    "folder": described,
    "folder elsewhere": lambda home: described(home, "../elsewhere"),
    "file set": in_file_set,
    "zip": lambda home: in_file_set(home, zipped=True),
    "parquet struct": in_parquet,
    "parquet bytes": lambda home: in_parquet(home, {"jsonPath": "bytes"}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_stage_gets_the_bytes_and_nothing_that_tells_the_label(home, tmp_path, layout):
    run = tmp_path / "run"
    verdict = ct.reproduce(contract(LAYOUTS[layout](home)), run)
    assert (verdict.verdict, verdict.score.value) == ("verified", 1)
    hashes = sorted(hashlib.sha256(c).hexdigest() for n, c in PETS.items() if n.startswith("test"))
    assert [row["image"] for row in records(run)] == [f"ct-media/{h}.jpg" for h in hashes]
    assert set(records(run)[0]) == {"id", "image", "split"}
    log = next((run / "logs").iterdir()).read_text()
    assert "cat" not in log and "dog" not in log and "22 files" in log
    assert len({line.split()[-1] for line in log.splitlines() if line.startswith("{")}) == 1
    truths = [json.loads(line) for line in (run / "truth.jsonl").read_text().splitlines()]
    in_order = [truth["label"] for truth in sorted(truths, key=lambda truth: truth["id"])]
    assert in_order != sorted(in_order)
    assert not holds_media(run)


@in_ci
@pytest.mark.parametrize("layout", ["folder", "folder elsewhere", "file set"])
def test_emit_and_a_catalog_refer_to_the_media(home, tmp_path, layout, catalog):
    path = contract(LAYOUTS[layout](home))
    assert not ct.emit(path, tmp_path / "pipeline").gaps
    catalog.add(path)
    catalog.add(home / "solution.jsonld") if layout != "file set" else None
    assert not holds_media(tmp_path / "pipeline") and not holds_media(tmp_path / "catalog")
    for number, top in enumerate(("pipeline", "catalog")):
        (copy,) = (tmp_path / top).rglob("claim.jsonld")
        assert "missing-file" not in {found.code for found in ct.check_cards(copy).findings}
        assert ct.reproduce(copy, tmp_path / f"run{number}").score.value == 1
    shutil.rmtree(tmp_path / "cache")
    with pytest.raises(
        ct.CroissantTasksError, match=r'22 of the media files .* One is ".*_\d+.jpg"'
    ):
        ct.run(copy, tmp_path / "lost")
    ct.Cache().add(put(tmp_path / "copy", PETS))
    assert ct.reproduce(copy, tmp_path / "found").score.value == 1


@pytest.mark.parametrize("layout", ["folder", "file set"])
@pytest.mark.parametrize("listed", [100, 0])
def test_a_changed_file_stops_the_run_and_is_named(home, tmp_path, layout, listed, monkeypatch):
    monkeypatch.setattr("croissant_tasks.contracts.scope_pins._MAX_LISTED", listed)
    path, file = contract(LAYOUTS[layout](home)), home / "pets/test/cat/cat_4.jpg"
    assert ("cat_4" in path.read_text()) == bool(listed)
    if listed:
        shutil.rmtree(tmp_path / "cache")
    before = file.stat()
    file.write_bytes(picture("dog", 99))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(ct.InputError, match=r'cat/cat_4.jpg" has changed'):
        ct.run(path, tmp_path / "run", smoke=True)
    file.rename(file.with_name("new.jpg"))
    file.write_bytes(picture("cat", 4))
    with pytest.raises(ct.InputError, match=r'cat/new.jpg" was added'):
        ct.run(path, tmp_path / "run")


@pytest.mark.parametrize("card", ["cards/data.json", "zone/data.json", "../data.json"])
def test_media_stay_out_of_the_code_wherever_their_card_is(home, tmp_path, catalog, card):
    ct.new_card("dataset", card, dataset=put(home / "pets", PETS), id=LAB + "pets")
    path = contract(home, dataset=card)
    assert ct.reproduce(path, tmp_path / "run").score.value == 1
    ct.run("problem.jsonld", tmp_path / "draft", solution="solution.jsonld")
    catalog.add(path)
    assert not any(holds_media(tmp_path / name) for name in ("run", "draft", "catalog"))


def test_other_copies_of_the_media_and_earlier_listings_are_withheld(home, tmp_path):
    ct.new_card("dataset", "earlier.json", dataset=put(home / "pets", dict([*PETS.items()][4:9])))
    (home / "earlier.json").unlink()
    put(home, {"download/cat_3.jpg": picture("cat", 3), "logo.jpg": picture("cat", 99)})
    shutil.make_archive("pets", "zip", described(home), "pets")
    ct.run(contract(home, PROGRAM + "print(*sorted(os.listdir()))"), tmp_path / "run")
    seen = next((tmp_path / "run/logs").iterdir()).read_text().splitlines()[-1]
    assert seen == "ct-data ct-media logo.jpg predict.py predictions.csv"


def test_an_exported_run_holds_no_media_and_runs_again(pets, home, tmp_path, catalog):
    ct.run(pets, tmp_path / "run")
    ct.submit(tmp_path / "run", tmp_path / "sent.zip")
    assert cli("export", tmp_path / "run", "--to", "ro-crate", "--out", "crate.zip").exit_code == 0
    shutil.rmtree(tmp_path / "cache")
    (home / "pets").rename(tmp_path / "moved")
    for packed in (tmp_path / "sent.zip", home / "crate.zip"):
        with zipfile.ZipFile(packed) as archive:
            assert not {*map(archive.read, archive.namelist())} & {*PETS.values()}
        assert ct.verify(packed, contract=pets).verdict == "verified"
    assert cli("cache", "add", tmp_path / "moved").exit_code == 0
    again = cli("reproduce", tmp_path / "sent.zip", "--out", tmp_path / "again")
    assert again.exit_code == 0 and "byte for byte" in again.output


def test_a_run_is_verified_without_media_and_run_again_with_them(pets, home, tmp_path):
    ct.run(pets, tmp_path / "run")
    (copies,) = [file for file in ct.Cache().files() if file.state == "media"]
    assert copies.size == sum(map(len, PETS.values()))
    assert copies in ct.Cache().prune(unused_days=0, dry_run=True)
    assert ct.Cache().prune(unused_days=1) == () and holds_media(tmp_path / "cache")
    assert copies in ct.Cache().prune(unused_days=0)
    assert not holds_media(tmp_path / "cache")
    assert cli("reproduce", tmp_path / "run", "--out", tmp_path / "again").exit_code == 0
    shutil.rmtree(tmp_path / "cache")
    shutil.rmtree(home / "pets")
    assert ct.verify(tmp_path / "run", contract=pets).verdict == "verified"
    result = cli("reproduce", tmp_path / "run", "--out", tmp_path / "lost")
    assert result.exit_code == 2 and "22 of the media files" in result.stderr
    assert not (tmp_path / "lost").exists()


def test_media_are_read_only_and_outside_the_storage_budget(home, tmp_path):
    writer = PROGRAM + "os.chmod(rows[0]['image'], 0o644)\nopen(rows[0]['image'], 'ab').write(b'1')"
    path = contract(described(home), writer)
    run = ct.run(path, tmp_path / "run", isolate=False)
    assert "was changed while it ran" in run.reason and run.stages[0].peak_storage < 5000
    assert all((home / "pets" / name).read_bytes() == content for name, content in PETS.items())
    if sandbox.available():
        ct.run(path, tmp_path / "isolated", isolate=True)
        assert "Read-only file system" in next((tmp_path / "isolated/logs").iterdir()).read_text()
        assert (tmp_path / "isolated/outputs/predictions.csv").read_text().count("dog") == 8


def test_media_are_copied_without_the_kernels_help_and_a_full_disk_is_named(pets, tmp_path):
    def fail(number):
        return Mock(side_effect=OSError(number, os.strerror(number)))

    with patch("os.copy_file_range", fail(errno.EXDEV), create=True):
        with (
            patch("shutil.copyfileobj", fail(errno.ENOSPC)),
            pytest.raises(ct.CroissantTasksError, match=r"media cannot be copied .* No space left"),
        ):
            ct.run(pets, tmp_path / "full")
        assert ct.reproduce(pets, tmp_path / "run").score.value == 1


def test_folds_and_smoke_runs_get_their_media(home, tmp_path):
    def folded(problem):
        del problem["trainingData"]
        problem["dataScope"] |= {"folds": 2, "stratify": "label"}

    check = "[open(json.loads(line)['image']) for line in open(os.environ['CT_TRAINING_DATA'])]"
    path = contract(in_file_set(home), PROGRAM + check, folded)
    assert ct.reproduce(path, tmp_path / "run").score.value == 1
    assert ct.run(path, tmp_path / "smoke", smoke=True).score.value == 1


DETECTOR = """
import csv, json, os
assert not os.path.exists("pets/annotations")
with open("predictions.csv", "w", newline="") as file:
    table = csv.writer(file)
    table.writerow(["id", "prediction"])
    for row in map(json.loads, open(os.environ["CT_DATA"])):
        table.writerow([row["id"], open(row["image"]).read().partition(" ")[2]])
"""


def test_a_detector_on_a_coco_folder_gets_the_score_of_pycocotools(home, tmp_path):
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    # Each "image" holds the detections that the program makes of it. The first has no object.
    chance, truth, results, files = random.Random(0), [], [], {}
    for image in range(6):
        found = []
        for kind in (1, 2, 1)[:image]:
            box = [chance.randrange(200), 10.5, 40, chance.randrange(30, 90)]
            own = {"image_id": image, "category_id": kind, "bbox": box}
            about = {"id": len(truth) + 1, "area": 900, "iscrowd": int(len(truth) == 4)}
            truth.append(own | about | {"segmentation": [[1, 2, 3, 4, 5, 6]]})
            near = [side + chance.uniform(-6, 6) for side in box]
            found.append(own | {"bbox": near, "score": chance.random()})
        results += found
        files[f"val2017/{image}.jpg"] = f"{image} {json.dumps(found)}".encode()
    images = [{"id": n, "file_name": f"{n}.jpg"} for n in range(6)]
    data = {"images": images, "annotations": truth, "categories": [{"id": 1}, {"id": 2}]}
    source = write(home / "pets/annotations/instances_val2017.json", data | {"info": {}})
    ct.new_card("dataset", "data.json", dataset=put(home / "pets", files), id=LAB + "pets")
    verdict = ct.reproduce(contract(home, DETECTOR, metric="coco_map"), tmp_path / "run")
    peer = COCOeval(known := COCO(source), known.loadRes(results), "bbox")
    peer.evaluate(), peer.accumulate(), peer.summarize()
    assert verdict.verdict == "verified" and 0.1 < peer.stats[0] < 0.9
    assert verdict.score.value == pytest.approx(peer.stats[0])


def test_an_engine_resumes_and_finds_the_media_by_hash(home, tmp_path):
    path, run = contract(in_file_set(home)), tmp_path / "run"
    ct.start_run(path, run)
    ct.start_run(path, run)
    shutil.rmtree(tmp_path / "cache/croissant-tasks/media")
    ct.run_stage(run, 1)
    assert ct.finish_run(run).score.value == 1


def test_an_implementer_gets_the_media_and_no_file_names(pets, home, tmp_path):
    from croissant_tasks.agents.implement.assignment import Assignment
    from croissant_tasks.agents.implement.workspace import prepare_workspace
    from croissant_tasks.cards.resolver import Resolver

    job, folder = Assignment.of(pets, Resolver(None)), tmp_path / "workspace"
    prepare_workspace(job, folder, "card", None)
    row = json.loads((folder / "ct-data/test.jsonl").read_text().splitlines()[0])
    assert (folder / row["image"]).read_bytes() in PETS.values()
    assert not any(b"cat_4" in p.read_bytes() for p in folder.rglob("*") if p.is_file())
    assert home / "pets" in job.giveaways()


def test_records_of_gives_paths_that_open(pets):
    rows = list(ct.records_of("problem.jsonld"))
    assert len(rows) == 16
    for row in rows:
        assert Path(row["image"]).read_bytes() == PETS[row["file_name"].removeprefix("pets/")]


def test_a_scope_frozen_without_the_mark_keeps_its_pixels(home, tmp_path):
    image, file = pytest.importorskip("PIL.Image"), io.BytesIO()
    image.new("L", (1, 1), 7).save(file, "PNG")
    in_file_set(home)
    put(home / "pets", dict.fromkeys(PETS, file.getvalue()))
    line = '{"id":"cat_10.jpg","image":{"mode":"RGB","pixels":"BwcH","size":[1,1]},"label":"cat",'
    line += '"path":"pets/test/cat/cat_10.jpg","split":"test"}\n'

    def as_released(problem):
        del problem["trainingData"], problem["dataScope"]["heldOut"]
        pin = hashlib.sha256(line.encode()).hexdigest()
        problem["dataScope"] |= {"rows": "0:1", "count": 1, "recordsHash": pin}

    path = contract(home, "print('id,prediction', file=open('predictions.csv', 'w'))", as_released)
    assert not {"schemaVersion", "treeHash"} & json.loads(path.read_text())["dataScope"].keys()
    ct.run(path, tmp_path / "run")
    assert (tmp_path / "run/inputs/test.jsonl").read_text() == line
