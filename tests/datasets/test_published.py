"""Datasets on a loopback server that is laid out as Hugging Face, Kaggle and OpenML are."""

import base64
import gzip
import hashlib
import io
import json
import shutil
import sys
import zipfile
from urllib.parse import unquote, urlsplit

import mlcroissant as mlc
import pandas as pd
import pytest
from hub import QuietHandler, in_place_of_the_hub
from huggingface_hub import constants
from mlcroissant._src.core import constants as mlc_constants

import croissant_tasks as ct
from croissant_tasks.cards.model.contract import Contract
from croissant_tasks.cards.resolver import Resolver
from croissant_tasks.datasets import batches, remote
from croissant_tasks.datasets.from_address import croissant_address
from croissant_tasks.datasets.mlcroissant_adapter import earlier_download
from croissant_tasks.datasets.record_hashes import pin_records
from croissant_tasks.datasets.scope import ScopeReader

REPO, API = "/datasets/lab/moods", "/api/datasets/lab/moods"
SIZES = {"test/0000": 2, "train/0000": 3, "train/0001": 4, "validation/0000": 2}


def shard(name, size):
    texts = [f"{name} {n}" for n in range(size)]
    return pd.DataFrame({"text": texts, "label": [n % 2 for n in range(size)]}).to_parquet()


class Site:
    def __init__(self):
        self.pages, self.sent, self.login, self.has_ranges = {}, [], None, True
        self.cuts = False

    def push(self, files):
        commit = self.commit = hashlib.sha1(repr(files).encode()).hexdigest()
        listed = {"id": "lab/moods", "sha": commit, "siblings": [{"rfilename": n} for n in files]}
        for revision in (commit, "refs/convert/parquet"):
            self.pages[f"{API}/revision/{revision}"] = json.dumps(listed).encode()
        self.pages |= {f"{REPO}/resolve/{commit}/{n}": content for n, content in files.items()}

    def shards(self):
        return [path.partition("/default/")[2] for path in self.sent if "/default/" in path]


@pytest.fixture
def site(tmp_path, monkeypatch):
    site = Site()

    class Handler(QuietHandler):
        def do_GET(self):
            path = unquote(urlsplit(self.path).path)
            if site.login not in (None, self.headers["Authorization"]):
                return self.send_error(401)
            if (content := site.pages.get(path)) is None:
                return self.send_error(404)
            end = site.has_ranges and self.headers.get("Range", "").partition("=-")[2]
            self.send_response(206 if end else 200)
            self.send_header("X-Repo-Commit", path.partition("/resolve/")[2][:40])
            self.send_header("ETag", f'"{hashlib.sha1(content).hexdigest()}"')
            content = content[-int(end) :] if end else content
            if site.cuts and self.command == "GET" and "/resolve/" in path:
                content = content[:100]
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            if self.command == "GET":
                site.sent += [] if end else [path]
                self.wfile.write(content)
            return None

    with in_place_of_the_hub(Handler, monkeypatch, tmp_path / "cache/hub") as site.url:
        monkeypatch.setattr(constants, "ENDPOINT", site.url + "/unused")
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(mlc_constants, "DOWNLOAD_PATH", tmp_path / "cache/downloads")
        monkeypatch.setattr(remote, "KAGGLE", (site.url + "/",))
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("KAGGLE_CONFIG_DIR", str(tmp_path))
        monkeypatch.delenv("KAGGLE_KEY", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setitem(sys.modules, "git", None)
        yield site


@pytest.fixture
def moods(site, data, monkeypatch):
    """A dataset with three splits, as Hugging Face converts and describes one."""
    monkeypatch.setattr(constants, "ENDPOINT", site.url)
    site.files = {f"default/{name}.parquet": shard(name, size) for name, size in SIZES.items()}
    site.push(site.files | {"other/test/0000.parquet": b"", ".gitattributes": b""})
    url = f"https://huggingface.co{REPO}/tree/refs%2Fconvert%2Fparquet"
    repo = {"contentUrl": url, "encodingFormat": "git+https", "sha256": "https://lab.test/none"}
    data.files.append({"@type": "cr:FileObject", "@id": "repo", **repo})
    data.file_set("default/*/*.parquet", ".parquet", containedIn={"@id": "repo"})
    names = [{"splits/name": name} for name in ("train", "validation", "test")]
    data.record_set("splits", data.bare("splits/name", "Text"), dataType="cr:Split", data=names)
    regex = {"transform": {"regex": "default/(?:partial-)?(train|validation|test)/.+parquet$"}}
    link = {"field": {"@id": "splits/name"}}
    split = data.field("split", "Text", "@fullpath", source=regex, references=link)
    fields = split, data.field("text"), data.field("label", "cr:Int64")
    site.pages[f"{API}/croissant"] = data.save(*fields, version="1.1").read_bytes()
    return site


def new(folder, kind, **options):
    about = {"name": kind, "description": "Moods.", "license": "MIT"}
    out = folder / f"{kind}.jsonld"
    return ct.new_card(kind, out, id=f"https://lab.test/{kind}", **about, **options).path


def problem(folder, **options):
    return new(folder, "problem", **{"dataset": "hf://datasets/lab/moods"} | options)


def frozen(folder):
    (folder / "outputs.csv").write_text("row,prediction\n0,0\n1,0\n")
    contract = new(folder, "contract", task=problem(folder), outputs=folder / "outputs.csv")
    ct.freeze(contract)
    return contract


@pytest.mark.parametrize("address", [f"hf:/{REPO}", f"https://huggingface.co{REPO}/"])
def test_a_new_problem_fetches_the_croissant_file_and_nothing_else(moods, tmp_path, address):
    card = json.loads((path := problem(tmp_path, dataset=address)).read_text())
    assert card["dataScope"]["dataset"] == "moods.croissant.json"
    assert (card["dataScope"]["split"], card["trainingData"]["split"]) == ("test", "train")
    assert ct.check_cards(path).errors == ()
    assert moods.sent == [f"{API}/croissant"]


@pytest.mark.parametrize("has_ranges", [True, False])
def test_one_split_is_fetched_and_its_rows_count_over_all(moods, tmp_path, has_ranges):
    moods.has_ranges = has_ranges
    assert list(ct.records_of(problem(tmp_path, split="validation"))) == [
        {"row": 9, "split": "validation", "text": "validation/0000 0", "label": 0},
        {"row": 10, "split": "validation", "text": "validation/0000 1", "label": 1},
    ]
    assert (moods.shards() == ["validation/0000.parquet"]) == has_ranges


def test_shards_are_read_in_parts_and_only_as_far_as_needed(moods, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "_ROWS", 2)
    records = ct.records_of(problem(tmp_path, split="train", train_split="test"))
    assert [next(records)["row"] for _ in range(3)] == [2, 3, 4]
    assert moods.shards() == ["train/0000.parquet"]
    assert [record["text"] for record in records] == [f"train/0001 {n}" for n in range(4)]


def test_a_frozen_contract_stays_at_its_commit_and_needs_no_hub(moods, tmp_path):
    contract, name = frozen(tmp_path), "default/test/0000.parquet"
    assert json.loads(contract.read_text())["dataScope"]["files"] == [
        {
            "path": f"hf:datasets/lab/moods@{moods.commit}/{name}",
            "sha256": hashlib.sha256(moods.files[name]).hexdigest(),
        }
    ]
    assert ct.check_cards(contract, profile="frozen").errors == ()
    moods.push(moods.files | {name: shard("changed", 2)})
    shutil.rmtree(tmp_path / "cache")
    assert ct.reproduce(contract, out=tmp_path / "first").verdict == "replayed"
    assert next(ct.records_of(contract))["text"] == "test/0000 0"
    moods.pages.clear()
    assert ct.reproduce(contract, out=tmp_path / "run").verdict == "replayed"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"README.md": b"Moods"}, None),
        ({"default/test/0000.parquet": shard("changed", 2)}, "0000.parquet has the SHA-256"),
        ({"default/test/0001.parquet": shard("added", 2)}, "0001.parquet is new"),
        ({"default/test/0000.parquet": None}, "0000.parquet is gone"),
    ],
    ids=["same", "changed", "added", "removed"],
)
def test_once_the_commit_is_gone_only_the_same_files_will_do(moods, tmp_path, change, cause):
    contract = frozen(tmp_path)
    moods.pages.clear()
    moods.push({name: content for name, content in (moods.files | change).items() if content})
    shutil.rmtree(tmp_path / "cache")
    if cause:
        with pytest.raises(ct.InputError, match=f"lab/moods has changed since .*{cause}"):
            list(ct.records_of(contract))
    else:
        assert ct.score(contract, tmp_path / "outputs.csv").value == 0.5


def test_a_changed_dataset_is_taken_by_an_amendment(moods, tmp_path):
    contract = frozen(tmp_path)
    moods.push(moods.files | {"default/test/0000.parquet": shard("changed", 2)})
    ct.freeze(contract, amend="The texts were corrected.")
    assert next(ct.records_of(contract))["text"] == "changed 0"


def test_a_cache_that_was_filled_by_hand_needs_no_other_split(moods, tmp_path):
    contract = frozen(tmp_path)
    assert json.loads(contract.read_text())["trainingData"][0]["position"] == SIZES["test/0000"]
    moods.pages.clear()
    shutil.rmtree(tmp_path / "cache")
    for name in ("test/0000", "train/0000", "train/0001"):
        (copy := tmp_path / "copy").write_bytes(moods.files[f"default/{name}.parquet"])
        ct.Cache().add(copy)
    assert ct.reproduce(contract, out=tmp_path / "run").verdict == "replayed"


def test_a_contract_that_was_frozen_on_a_clone_keeps_its_records(moods, tmp_path):
    card = json.loads(frozen(tmp_path).read_text())
    del card["dataScope"]["files"]
    (contract := tmp_path / "earlier.jsonld").write_text(json.dumps(card))
    reader = ScopeReader(ct.load_card(contract).read(Contract).data_scope, Resolver(None), None)
    assert pin_records(reader).files == {}
    (repo,) = (n for n in reader.dataset._description.metadata.distribution if n.uuid == "repo")
    for name, content in moods.files.items():
        (path := earlier_download(repo) / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    moods.push(moods.files | {"default/test/0000.parquet": shard("changed", 2)})
    assert pin_records(reader).records_hash == card["dataScope"]["recordsHash"]


def test_a_long_split_leaves_the_log_quiet(moods, tmp_path, caplog):
    moods.push(moods.files | {"default/test/0000.parquet": shard("long", 1050)})
    path = problem(tmp_path, split="test")
    caplog.clear()
    assert len(list(ct.records_of(path))) == 1050
    assert caplog.messages == []


def test_a_mapping_stands_in_for_the_hub(moods, data, tmp_path):
    path = problem(tmp_path)
    moods.pages.clear()
    data.put("copy/default/test/0000.parquet", shard("copied", 1))
    described = mlc.Dataset(tmp_path / "moods.croissant.json", mapping={"repo": tmp_path / "copy"})
    assert [record["text"] for record in ct.records_of(path, described)] == ["copied 0"]


def test_a_cut_shard_is_not_kept(moods, tmp_path):
    path, moods.cuts = problem(tmp_path), True
    with pytest.raises(ct.InputError, match=r"Cannot get default/test/0000\.parquet"):
        list(ct.records_of(path))
    moods.cuts = False
    assert len(list(ct.records_of(path))) == 2


@pytest.mark.parametrize("variable", ["HF_TOKEN", "CROISSANT_GIT_PASSWORD"])
def test_a_gated_dataset_takes_a_token(moods, tmp_path, monkeypatch, variable):
    moods.login = "Bearer made-up"
    monkeypatch.delenv("HF_TOKEN", raising=False)
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "none"))
    monkeypatch.setenv(variable, "wrong")
    with pytest.raises(ct.InputError, match="hf auth login"):
        problem(tmp_path)
    monkeypatch.setenv(variable, "made-up")
    assert len(list(ct.records_of(problem(tmp_path, split="validation")))) == 2
    assert moods.shards() == ["validation/0000.parquet"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"split": "dev"}, 'no split "dev". It has train, validation, test'),
        ({"split": "test", "train_split": "test"}, "both scored and trained on"),
        ({"dataset": "hf://lab/moods"}, "hf://datasets/ORG/NAME"),
        ({"dataset": "hf://datasets/lab/moods@v1"}, "only for the latest"),
    ],
)
def test_a_wrong_call_says_what_to_name(moods, tmp_path, options, cause):
    with pytest.raises(ct.CroissantTasksError, match=cause):
        problem(tmp_path, **options)


def test_a_saved_croissant_file_is_never_replaced(moods, tmp_path):
    (saved := tmp_path / "moods.croissant.json").write_text("mine")
    with pytest.raises(ct.CroissantTasksError, match="exists, and differs"):
        problem(tmp_path)
    assert saved.read_text() == "mine"


def test_a_repository_may_hold_other_files_than_parquet(moods, data, tmp_path):
    lines = {"test": b'{"label": "a"}\n', "train": b'{"label": "b"}\n'}
    moods.push({f"{split}.jsonl.gz": gzip.compress(text) for split, text in lines.items()})
    inside = {"containedIn": {"@id": "repo"}, "encodingFormat": "application/jsonlines"}
    data.files[0] = {
        "@type": "cr:FileObject",
        "@id": "one",
        "contentUrl": "test.jsonl.gz",
        **inside,
    }
    assert data.read(data.field("label")) == [{"label": "a"}]
    assert not any("train" in path for path in moods.sent)


def test_kaggle_sends_a_zip_to_those_with_a_key(site, data, tmp_path):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("all moods.csv", "text,label\na,1\nb,0\n")
    api = "/api/v1/datasets/download/lab/moods"
    data.files += [
        {"@type": "cr:FileObject", "@id": "table", "contentUrl": "all moods.csv"},
        {"@type": "cr:FileObject", "@id": "zip", "contentUrl": f"{site.url}{api}?v=1"},
    ]
    md5 = base64.b64encode(hashlib.md5(packed.getvalue()).digest()).decode()
    data.files[0] |= {"encodingFormat": "text/csv", "containedIn": {"@id": "zip"}}
    data.files[1] |= {"encodingFormat": "application/zip", "md5": md5}
    croissant = data.save(data.field("text"), data.field("label", "Integer")).read_bytes()
    site.pages = {f"{REPO}/croissant/download": croissant, api: b"<html>Sign in</html>"}
    path = problem(tmp_path, dataset=site.url + REPO, train_rows=1)
    site.login = "Basic " + base64.b64encode(b"me:made-up").decode()
    with pytest.raises(ct.InputError, match="KAGGLE_USERNAME and KAGGLE_KEY"):
        list(ct.records_of(path))
    data.put("kaggle.json", {"username": "me", "key": "made-up"})
    with pytest.raises(ct.InputError, match='recorded "md5"'):
        list(ct.records_of(path))
    site.pages[api] = packed.getvalue()
    assert list(ct.records_of(path)) == [{"row": 1, "text": "b", "label": 0}]
    assert remote.kaggle_login("https://lab.test/moods.zip") is None


@pytest.mark.parametrize("name", ["moods.arff", "moods.pq"])
def test_openml_sends_arff_or_parquet(site, data, tmp_path, name):
    content = b"@attribute class {a,b}\n@data\na\nb\n"
    if name.endswith("pq"):
        content = pd.DataFrame({"class": pd.Categorical(["a", "b"])}).to_parquet()
    data.file(name, b"", encodingFormat="text/plain", md5=hashlib.md5(content).hexdigest())
    del data.files[0]["sha256"]
    described = json.loads(data.save(data.field("features/0-class", extract="class")).read_text())
    described["recordSet"][0]["name"] = described["recordSet"][0].pop("@id")
    croissant = json.dumps(described).encode()
    site.pages = {"/7/dataset_7_croissant.json": croissant, f"/7/{name}": content}
    path = problem(tmp_path, dataset=f"{site.url}/7/dataset_7_croissant.json", train_rows=1)
    assert list(ct.records_of(path)) == [{"row": 1, "features/0-class": "b"}]
    assert json.loads(path.read_text())["evaluator"]["truthField"] == "features/0-class"
    path.unlink()
    path = problem(tmp_path, dataset=f"{site.url}/7/dataset_7_croissant.json", hold_out=True)
    assert ct.check_cards(path, profile="complete").errors == ()
    assert len(list(ct.records_of(path))) == 2


def test_a_page_that_is_no_croissant_file_is_not_saved(site, tmp_path):
    site.pages["/page"] = b"<html></html>"
    with pytest.raises(ct.CroissantTasksError, match="gives no Croissant file"):
        problem(tmp_path, dataset=f"{site.url}/page")
    assert not list(tmp_path.glob("*.json*"))


@pytest.mark.parametrize("page", ["d/44593", "search?type=data&sort=runs&id=44593&status=active"])
def test_a_page_on_openml_leads_to_its_croissant_file(page):
    expected = "https://data.openml.org/datasets/0004/44593/dataset_44593_croissant.json"
    assert croissant_address(f"https://www.openml.org/{page}") == expected
