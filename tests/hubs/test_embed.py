import json
import os
import shutil
import subprocess
import sys

import mlcroissant as mlc
import pytest
import rdflib
from huggingface_hub import DatasetCard, ModelCard
from outside import IN_CI, SHARED, needs_shared
from projects import CONTEXT, LAB, cli, edit, reported, write

import croissant_tasks as ct

README = """---
# Our model.
license: mit   # keep
tags: [vision]
model-index:
  - name: tiny
    results:
      - task: {type: tagging}
        dataset: {type: spam, name: Spam, split: test}
        metrics:
          - type: f1
            value: 0.80  # measured twice
language: en
---
# Tiny

Some *text*.
"""
ROOT_NAME = "import sys, mlcroissant as m; print(m.Dataset(sys.argv[1]).metadata.name)"


def records(path):
    dataset = mlc.Dataset(path)
    return repr([list(dataset.records(found.uuid)) for found in dataset.metadata.record_sets])


def round_trip(host, card, seeds=()):
    before, name = records(host), mlc.Dataset(host).metadata.name
    assert ct.embed(card, host).changed
    text = host.read_text()
    assert (ct.embed(card, host).changed, host.read_text(), records(host)) == (False, text, before)
    for seed in seeds:
        env = {**os.environ, "PYTHONHASHSEED": str(seed)}
        assert (
            subprocess.check_output(
                [sys.executable, "-c", ROOT_NAME, host], env=env, text=True
            ).strip()
            == name
        )
    saved = write(
        host.with_name("saved.json"), json.dumps(mlc.Dataset(host).metadata.to_json(), default=str)
    )
    hashes = sorted(found.hash for found in ct.tasks_of(mlc.Dataset(host)))
    assert hashes == sorted(found.hash for found in ct.tasks_of(saved)) != []
    assert (
        not ct.embed(card, saved).changed
        or sorted(found.hash for found in ct.tasks_of(saved)) == hashes
    )
    assert ct.check_cards(host).conforms


def test_a_dataset_keeps_its_root_its_records_and_its_tasks(project):
    frozen = ct.load_card(project.frozen())
    round_trip(project.dataset, project.path, range(4 if IN_CI else 1))
    assert frozen.hash in [card.hash for card in ct.tasks_of(project.dataset)]
    graph = rdflib.Graph().parse(project.dataset, format="json-ld")
    asked = (
        "SELECT ?v { ?d "
        "<https://schema.org/subjectOf>/<https://w3id.org/croissant-tasks/referenceScore>/cr:value ?v }"
    )
    assert [
        str(row[0]) for row in graph.query(asked, initNs={"cr": "http://mlcommons.org/croissant/"})
    ] == ["75"]


@needs_shared
@pytest.mark.parametrize(
    "name", [path.name for path in sorted(SHARED.glob("cards/datasets/*")) if path.is_dir()]
)
def test_real_datasets_pass_the_round_trip(name, tmp_path):
    host = (
        shutil.copytree(
            SHARED / "cards/datasets" / name, tmp_path / name, copy_function=shutil.copyfile
        )
        / "metadata.json"
    )
    scope = {"dataset": host.name, "recordSet": mlc.Dataset(host).metadata.record_sets[-1].uuid}
    task = ct.Card.from_dict(
        {
            "@id": LAB + "t",
            "@type": "TaskProblem",
            "dataScope": scope,
            "output": {"@type": "OutputSpec"},
        },
        host.with_name("t.jsonld"),
    )
    round_trip(host, task, range(2) if IN_CI else ())
    assert next(ct.records_of(host))


@pytest.mark.parametrize("frozen", [False, True])
def test_every_command_reads_the_cards_in_a_dataset(project, tmp_path, frozen):
    ct.embed(project.frozen() if frozen else project.contract(task="sizes.jsonld"), project.dataset)
    for card in project.folder.glob("*.jsonld"):
        card.unlink()
    host = project.dataset.rename(project.folder / "croissant.json") if frozen else project.dataset
    report = ct.check_cards(host, profile="complete")
    assert (report.files, len(report.lacks)) == (1, 2)
    assert (
        ct.reproduce(host, project.out).verdict
        == ct.verify(project.out, contract=host).verdict
        == "reproduced"
    )
    assert "TaskProblem" in cli("show", f"{host}#sizes").stdout.replace("problem", "TaskProblem")
    assert ct.emit(host, tmp_path / "pipeline", to="python").gaps == ()
    assert cli("freeze", f"{host}#claim").exit_code == (0 if frozen else 2)
    dataset = mlc.Dataset(host)
    assert [row["id"] for row in ct.records_of(ct.tasks_of(dataset)[0])] == ["007", "7", "NA", "d"]
    ct.Catalog(tmp_path / "catalog").add(host)
    for catalog in (tmp_path / "catalog", project.folder):
        assert [found.name for found in ct.Catalog(catalog).list("contract", search=LAB)] == [
            "claim"
        ]
        assert len(ct.Catalog(catalog).query(f"SELECT ?s {{ ?s ix:task <{LAB}sizes> }}").rows) == 1
        assert ct.load_card("claim", catalog=catalog).kind == "contract"


def test_a_dataset_in_memory_leads_to_its_tasks_and_records(project):
    ct.embed(project.problem, project.dataset)
    dataset = mlc.Dataset(
        json.loads(project.dataset.read_text()), mapping={"data.csv": project.folder / "data.csv"}
    )
    assert [task.name for task in ct.tasks_of(dataset)] == ["sizes"]
    assert len(list(ct.records_of(ct.tasks_of(dataset)[0], mlc.Dataset(project.dataset)))) == 4


def test_a_changed_card_replaces_its_old_self_and_a_reference_stays_hidden(project, tmp_path):
    edit(
        project.dataset,
        lambda data: data.update(subjectOf={"@type": "sc:Article", "name": "Theirs"}),
    )
    ct.embed(project.problem, project.dataset)
    edit(project.problem, lambda card: card.update(name="Renamed"))
    project.contract(
        referenceScore={
            "value": 75.0123,
            "unit": "percent",
            "tolerance": "rounding",
            "source": "T1",
        }
    )
    ct.freeze(project.path, tmp_path / "hidden.jsonld", hide_reference=True)
    for host in (project.dataset, write(tmp_path / "p.html", "<p>"), tmp_path / "README.md"):
        ct.embed(project.path, host)
        assert "75.01" not in host.read_text()
    assert [card.name for card in ct.tasks_of(project.dataset)] == [
        "Renamed",
        "claim (reference hidden)",
    ]
    assert "Theirs" in project.dataset.read_text()


def test_a_page_gets_a_script_block_that_no_text_can_end(project, tmp_path):
    other = (
        '<script type="application/ld+json">{"@context": "https://example.org/c", "@type": '
        '"Breadcrumbs"}</script>'
    )
    before = f"<html>\n<head><!-- </head> -->\n{other}\n</HEAD><body>Hi</body></html>"
    page = write(project.folder / "page.html", before)
    edit(project.problem, lambda card: card.update(description="</script><!--<script>"))
    ct.embed(project.problem, page)
    assert not ct.embed(project.problem, page).changed
    assert (
        "".join(line for line in page.read_text().splitlines(True) if "data-card" not in line)
        == before
    )
    assert ct.load_card(page).hash == ct.load_card(project.problem).hash
    write(page, page.read_text().replace('"metric": "accuracy"', '"metric": 5'))
    assert [(f.path, f.line) for f in ct.check_cards(page).errors] == [(f"{page}#sizes", 4)]
    assert cli("check", write(tmp_path / "empty.html", before)).exit_code == 1


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_model_card_gains_scores_and_keeps_all_else(tmp_path, newline):
    readme = tmp_path / "README.md"
    readme.write_bytes(README.replace("\n", newline).encode())
    cards = [
        reported("tiny", 0.91, split="test"),
        reported("tiny", "0.70", split="validation"),
        reported("tiny", "0.80", "f1", split="test"),
    ]
    ct.embed(cards, readme)
    assert not ct.embed(cards, readme).changed
    lines = iter(readme.read_bytes().decode().split(newline))
    assert all(
        line in lines
        for line in README.replace("[vision]", "[vision, croissant-tasks]").splitlines()
    )
    ct.embed(reported("tiny", 0.85, "f1", split="test"), readme)
    with pytest.raises(ct.InputError, match="same name"):
        ct.embed(reported("other", 0.1), readme)
    found = ModelCard(readme.read_text()).data.eval_results
    assert [(r.dataset_split, r.metric_type, r.metric_value) for r in found] == [
        ("test", "f1", 0.85),
        ("test", "accuracy", 0.91),
        ("validation", "accuracy", 0.7),
    ]
    assert readme.read_text().count("| spam | validation | accuracy | 0.70 |") == 1


def test_a_dataset_card_lists_its_tasks(project, tmp_path):
    readme = write(tmp_path / "README.md", "# Sizes")
    ct.embed(project.problem, readme)
    ct.embed(project.contract(), readme)
    ct.embed(edit(project.problem, lambda card: card.update(name="<b>|Sizes")), readme)
    card = DatasetCard(readme.read_text())
    assert [(task["name"], task.get("reference")) for task in card.data.croissant_tasks] == [
        ("<b>|Sizes", None),
        ("claim", "75"),
    ]
    assert card.text.startswith("# Sizes\n\n<!--") and r"\<b\>\|Sizes" in card.text


@pytest.mark.parametrize("real", [False, pytest.param(True, marks=needs_shared)])
def test_a_malformed_model_index_is_reported_and_left_alone(tmp_path, real):
    text = (
        (SHARED / "formats/hf-model-index/invalid-no-dataset.md").read_text()
        if real
        else README.replace("dataset:", "data:")
    )
    readme = write(tmp_path / "README.md", text)
    with pytest.raises(
        ct.InputError, match=r'README.md:\d+: model-index\[0\].results\[0\] has no "dataset"'
    ):
        ct.embed(reported("tiny", 0.5), readme)
    assert readme.read_text() == text


def test_a_score_is_never_put_under_anothers_source(tmp_path):
    readme = tmp_path / "README.md"
    for value, source in ((50, "https://board.example"), (91, "https://lab.example/paper")):
        ct.embed(reported("m", value, source=source), readme)
    found = ModelCard(readme.read_text()).data.eval_results
    assert [(each.metric_value, each.source_url) for each in found] == [
        (50, "https://board.example"),
        (91, "https://lab.example/paper"),
    ]


def test_one_embedding_can_change_add_to_and_follow_a_result(tmp_path):
    readme = tmp_path / "README.md"
    ct.embed(reported("m", 0.1, split="test"), readme)
    scores = [(0.4, "f1", "dev"), (0.2, "accuracy", "test"), (0.3, "f1", "test")]
    ct.embed([reported("m", value, metric, split=split) for value, metric, split in scores], readme)
    found = ModelCard(readme.read_text()).data.eval_results
    assert [(e.metric_value, e.metric_type, e.dataset_split) for e in found] == sorted(scores)


def test_records_come_from_the_files_that_a_dataset_maps(project, tmp_path):
    moved = (project.folder / "data.csv").rename(tmp_path / "elsewhere.csv")
    dataset = mlc.Dataset(project.dataset, mapping={"data.csv": moved})
    assert [record["id"] for record in ct.records_of(project.problem, dataset)] == [
        "007",
        "7",
        "NA",
        "d",
    ]


def test_a_readme_lists_each_record_set_of_a_task(tmp_path):
    readme = tmp_path / "README.md"
    assert cli("embed", "bbh", "wine-cultivar", "--into", readme).exit_code == 0
    several, one = DatasetCard.load(readme).data.to_dict()["croissant_tasks"]
    assert (len(several["config"]), several["config"][-1]) == (27, "word_sorting")
    assert one["config"] == "samples"


def test_an_embedded_card_is_not_said_to_be_fixed_or_formatted(project):
    page = write(project.folder / "page.html", "<p>")
    ct.embed(project.problem, page)
    write(page, before := page.read_text().replace('"metric": "accuracy"', '"Metric": "accuracy"'))
    files = sorted(project.folder.iterdir())
    printed = cli("check", page, "--fix").stdout
    assert "1 of 2 files failed" in printed and "fix" not in printed.replace(str(page), "")
    assert "embedded" in ct.format_cards(f"{page}#sizes").errors[0]
    assert (page.read_text(), sorted(project.folder.iterdir())) == (before, files)


def test_links_in_a_list_lead_to_the_same_files_from_the_host(project, tmp_path):
    card = {"@context": CONTEXT, "@id": LAB + "entry", "@type": "TaskSolution"}
    card |= {"isBasedOn": [project.problem.name], "input": [project.dataset.name]}
    card |= {"implementation": {"@type": "SoftwareApplication"}}
    page = write(tmp_path / "site" / "page.html", "<p>")
    ct.embed(write(project.folder / "entry.jsonld", card), page)
    embedded = ct.load_card(f"{page}#entry").to_dict()
    assert embedded["isBasedOn"] == [LAB + "sizes"]
    assert (page.parent / embedded["input"][0]).samefile(project.dataset)


def test_a_file_is_not_made_too_large_to_read(project, tmp_path):
    page = write(tmp_path / "page.html", " " * (16 * 2**20 - 10))
    with pytest.raises(ct.InputError, match="16 MiB"):
        ct.embed(project.problem, page)
    assert page.stat().st_size == 16 * 2**20 - 10


@pytest.mark.parametrize("shown", ["```html\n{}\nmine\n{}\n```\n", "Between `{}` and `{}`.\n"])
def test_markers_that_a_readme_shows_as_code_are_left_alone(tmp_path, shown):
    body = shown.format("<!-- croissant-tasks: start -->", "<!-- croissant-tasks: end -->")
    readme = write(tmp_path / "README.md", body)
    assert [ct.embed("wine-qda", readme).changed for _ in range(2)] == [True, False]
    assert body in readme.read_text()
