"""The pages of runs, contracts and datasets: what they show, and what they keep back."""

import html
import json
import re
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from browsing import NASTY, fits, serious, visiting
from lm_eval_logs import Log, sums
from outside import IN_CI, in_ci
from projects import PREDICT, Project, cli, dataset, edit, write
from quizzes import Quiz, claim
from servers import served

import croissant_tasks as ct
from croissant_tasks.explorer.runs import records as run_records
from croissant_tasks.explorer.runs import texts as run_texts
from croissant_tasks.explorer.runs.disclosure import is_open_licence
from croissant_tasks.explorer.runs.plot import plot
from croissant_tasks.results.record import ScoreRecord

if IN_CI:
    from playwright.sync_api import expect

# It prints each record that it is given, as a careless solution might.
CHATTY = PREDICT + "print(rows)\n"
LABEL = "zebra-label"
ROWS = f"id,x,size,split\na,1,small,train\n007,2,small,test\nd,6,{LABEL},test\n"
TYPES = {"id": "Text", "x": "Integer", "size": "Text", "split": "Text"}


def site_of(catalog):
    return ct.write_site(catalog.folder.with_name("site"), catalog=catalog, bundled=False).folder


def text(page, section=None):
    """What a reader sees of a page, or of one of its sections."""
    markup = page.read_text().partition("<main")[2]
    if section:
        markup = markup.partition(f'<section id="{section}"')[2].partition("</section>")[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", "<" + markup)).split())


def holders(site, word):
    return [path.name for path in site.rglob("*") if path.is_file() and word in path.read_text()]


def piece(page, name):
    script = (page.with_suffix("") / f"{name}.js").read_text()
    return json.loads(json.loads(script.removeprefix("loaded(JSON.parse(").removesuffix("));\n")))


def page_of(site, name):
    [page] = (p for p in site.glob("runs/*.html") if f"<title>Run of {name} ·" in p.read_text())
    return page


@pytest.fixture(scope="module")
def shown(tmp_path_factory, own_cache):
    """A quiz of 500 records with 230 wrong, and a run whose code and log are hostile."""
    folder = tmp_path_factory.mktemp("shown")
    quiz, catalog = Quiz(folder / "quiz", size=500), ct.Catalog(folder / "catalog")
    evaluator = {"groupField": "level", "extract": "number", "otherMetrics": ["mae"]}
    claims = [claim("0.54", unit="fraction"), claim("0.90", unit="fraction", subtask="easy")]
    quiz.accepting("numbers", evaluator=evaluator, referenceScore=claims)
    rows = ({"id": f"q{n}", "prediction": f"{NASTY} I say {n + (n >= 270)}"} for n in range(500))
    outputs = write(folder / "said.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    ct.reproduce(quiz.path, folder / "said", outputs=outputs, catalog=catalog.folder)

    project = Project(folder / "project")
    project.program(f"# {NASTY}\n{PREDICT}print('first', 'x' * 60_000, {NASTY!r})\n")
    write(project.folder / "code" / "page.html", "<script>alert(1)</script>")
    write(project.folder / "code" / "table.csv", f"id,size\nz,{LABEL}\n")
    reference = claim("0.76", unit="fraction", tolerance="absolute", margin=0.02)
    ct.reproduce(project.frozen(referenceScore=reference), project.out, catalog=catalog.folder)
    site = site_of(catalog)
    return catalog.folder, page_of(site, "said.jsonl, made elsewhere"), page_of(site, "claim")


@pytest.mark.parametrize("how", ["file", "served"])
def test_a_reader_pages_through_wrong_and_right_records(page, shown, how):
    catalog, quiz, _ = shown
    with visiting(page, served(catalog)) as url:
        page.goto(quiz.as_uri() if how == "file" else f"{url}/runs/{quiz.name}")
        status, first = page.locator("#records [role=status]"), page.locator(".records li").first
        expect(status).to_have_text("1\N{EN DASH}10 of 230")
        expect(first.locator("dd")).to_have_text(["p54", f"{NASTY} I say 271", "271", "270"])
        steps = page.evaluate("history.length")

        page.get_by_label("Show").select_option("Right (270)")
        page.get_by_label("Subtask").select_option("hard")
        # The easy records come first, so these lie across two pieces.
        for _ in range(7):
            page.get_by_role("button", name="Next").first.click()
        expect(status).to_have_text("71\N{EN DASH}80 of 145")
        assert page.evaluate("history.length") == steps
        page.get_by_role("link", name="Datasets").click()
        page.go_back()
        names = [f"Record q{n}" for n in range(195, 205)]
        expect(page.locator(".records li b")).to_have_text(names)
        page.get_by_label("Show").select_option("wrong")
        page.get_by_label("Subtask").select_option("easy")
        expect(status).to_have_text("There are none.")


def test_code_and_logs_open_as_text_of_a_bounded_size(page, shown):
    page.goto(shown[2].as_uri())
    for name in ("predict.py", "1-predict.log"):
        page.locator("summary", has_text=name).click()
        expect(page.get_by_role("group", name=name)).to_contain_text(NASTY)
    log = page.locator("#logs pre").text_content()
    assert log.startswith("first xxx") and "are left out here" in log
    assert len(log) < run_texts.MAX_FILE_BYTES + 100
    expect(page.locator("#code")).to_contain_text("Not opened: page.html, table.csv")
    assert holders(shown[2].parents[1], LABEL) == []
    assert serious(page) == []


def test_a_run_shows_each_metric_and_subtask_beside_its_claim(shown):
    assert text(shown[1], "scores") == (
        "Scores Records accuracy mae target units All agrees with 54% 54.00% 0.4600 "
        "easy differs from 90% 100.00% 0.00 hard 38.67% 0.6133"
    )
    assert "1 of 2 claims differs" in text(shown[1])


def test_a_claim_in_fractions_is_in_percent_all_over_its_pages(shown):
    run = shown[2]
    [contract] = (p for p in run.parents[1].glob("contracts/*") if "absolute" in text(p))
    assert "75.00% is within 2 points of the claim, 76%" in text(run)
    assert "accuracy 75.00% on 4 records" in text(run)
    assert "± 2 points absolute, around 76%" in text(contract)
    # A stage's time may be any number of seconds.
    assert re.findall(r"\b0\.7\d*\b(?! s\b)", text(run) + text(contract)) == []


def test_only_so_many_records_are_shown_and_each_subtask_has_its_turn(
    catalog, tmp_path, monkeypatch
):
    monkeypatch.setattr(run_records, "MAX_READ", 30)
    monkeypatch.setattr(run_records, "MAX_SHOWN", 4)
    monkeypatch.setattr(run_records, "MAX_OUTPUT_BYTES", 100)
    monkeypatch.setattr("croissant_tasks.explorer.runs.claims.MAX_SUBTASKS", 1)
    quiz = Quiz(tmp_path / "quiz")
    catalog.add(quiz.accepting(evaluator={"groupField": "level"}))
    catalog.add(quiz.replayed(right=(), system="poor"))
    page = page_of(site_of(catalog), "poor")
    found = [(each["name"], each["answer"], each["truth"]) for each in piece(page, "wrong-0")]
    assert found == [("q0", "2", "0"), ("q1", "3", "1"), ("q10", "12", "10"), ("q11", "13", "11")]
    for limit in ("first 30 of its 40 records", "At most 4 of a kind", "outputs are over 100 B"):
        assert limit in text(page, "records")
    assert "the first 1 subtask" in text(page, "scores") and "hard" not in text(page, "scores")


def test_records_without_a_right_answer_are_listed_with_their_scores(catalog, tmp_path):
    quiz = Quiz(tmp_path / "quiz", size=2)
    catalog.add(quiz.accepting(evaluator={"metric": "mae"}))
    catalog.add(quiz.replayed(right=[0], system="near", off=1))
    found = piece(page_of(site_of(catalog), "near"), "all-0")
    assert [(each["answer"], each["truth"]) for each in found] == [("0", "0"), ("2", "1")]


def test_a_long_text_is_shown_whole_or_with_both_its_ends(catalog, tmp_path):
    quiz, long, longer = Quiz(tmp_path / "quiz", size=2), "word " * 99 + "end", "a" * 5000 + "z"
    catalog.add(quiz.accepting(evaluator={"metric": "exact_match"}))
    catalog.add(quiz.replayed(right=(), system="wordy", prediction=[long, longer].__getitem__))
    first, second = (r["answer"] for r in piece(page_of(site_of(catalog), "wordy"), "wrong-0"))
    assert first == long
    assert re.fullmatch(r"a{1500}\n\[… 2,001 characters left out …\]\na{1499}z", second)


def inline(card):
    rows = [line.split(",") for line in ROWS.split()[1:]]
    fields = [{"@type": "cr:Field", "@id": n, "dataType": f"sc:{t}"} for n, t in TYPES.items()]
    data = [{"id": key, "x": int(x), "size": size, "split": split} for key, x, size, split in rows]
    del card["distribution"]
    card["recordSet"][0] |= {"field": fields, "data": data}


def stating(**facts):
    return lambda card: card.update(facts)


@in_ci
@pytest.mark.parametrize(
    ("change", "held_out", "reason", "opened"),
    [
        (stating(), False, None, "code logs"),
        (stating(isAccessibleForFree=True), True, None, "code logs"),
        (stating(), True, "the labels are held out", "code logs"),
        (stating(license=None), True, "the labels are held out", "code"),
        (inline, False, "written inside its card", "code"),
        (stating(license=None), False, "states no licence", "code"),
        (stating(license=["MIT", "CC-BY-NC-4.0"]), False, "licence is not one", "code"),
        (stating(description="It has a canary."), False, "carries a canary", "code"),
        (stating(conditionsOfAccess="Ask first"), False, "restricts access", "code"),
    ],
)
def test_records_are_shown_only_where_the_dataset_allows(
    project, catalog, change, held_out, reason, opened
):
    edit(dataset(project.folder, ROWS, TYPES), change)
    project.program(CHATTY)
    contract = project.frozen(dataScope=project.scope | {"heldOut": held_out})
    ct.reproduce(contract, project.out, catalog=catalog.folder)
    site = site_of(catalog)
    page = page_of(site, "claim")
    assert [
        part for part in ("code", "logs") if "not shown" not in text(page, part)
    ] == opened.split()
    if reason:
        assert re.search(f"not shown, because .*{reason}", text(page, "records"))
        assert holders(site, LABEL) == []
    else:
        assert [each["truth"] for each in piece(page, "wrong-0")] == [LABEL]


def test_a_hidden_reference_closes_every_run_on_its_data_until_it_is_revealed(project, catalog):
    dataset(project.folder, ROWS, TYPES)
    project.program(CHATTY + "# It should reach 50.0123\n")
    ct.reproduce(project.frozen(), project.out, catalog=catalog.folder)
    secret = project.contract("secret", referenceScore=claim("50.0123", unit="percent"))
    ct.freeze(secret, hide_reference=True)
    ct.reproduce(secret, project.out.with_name("blind"), catalog=catalog.folder)

    site = site_of(catalog)
    assert holders(site, LABEL) + holders(site, "50.0123") == []
    assert "because another contract" in text(page_of(site, "claim"), "code")
    [own] = set(site.glob("runs/*")) - {page_of(site, "claim")}
    assert "because the contract's reference is hidden" in text(own, "records")
    with served(catalog.folder) as url, pytest.raises(HTTPError, match="404"):
        urlopen(f"{url}/runs/{own.stem}/wrong-0.js")

    assert cli("freeze", secret, "--reveal", "--catalog", catalog.folder).exit_code == 0
    assert holders(site_of(catalog), LABEL).count("wrong-0.js") == 2


def test_a_logs_records_are_shown_once_its_dataset_states_a_licence(catalog, tmp_path):
    ct.replay(Log(tmp_path / "log", sums=sums()).save(), tmp_path / "out", catalog=catalog.folder)
    assert "states no licence" in text(page_of(site_of(catalog), "tiny"), "records")
    [card] = tmp_path.glob("out/*/dataset.json")
    catalog.add(edit(card, stating(license="MIT")), on_conflict="replace")
    [right] = piece(page_of(site_of(catalog), "tiny"), "right-0")
    assert (right["output"], right["answer"], right["truth"]) == ("2 + 2 = 4\n#### 4", "4", "4")


@pytest.mark.parametrize(
    "licence",
    [
        *"MIT cc-by-4.0 CC0-1.0 Apache-2.0 ODbL-1.0 https://spdx.org/licenses/MIT.html".split(),
        "CC BY-SA 4.0",
        "https://choosealicense.com/licenses/cc-by-4.0/",
        "http://creativecommons.org/licenses/by/4.0/legalcode",
        "https://www.apache.org/licenses/LICENSE-2.0",
    ],
)
def test_an_open_licence_is_known_by_its_id_or_address(licence):
    assert is_open_licence(licence)


@pytest.mark.parametrize(
    "licence",
    [
        *"CC-BY-NC-4.0 cc-by-nd-4.0 cc-by-nc-sa-4.0 unknown other NOASSERTION Public".split(),
        "https://creativecommons.org/licenses/by-nc/4.0/",
        "https://lab.example/licenses/mit",
        "MIT, for research only",
    ],
)
def test_any_other_licence_is_taken_to_forbid_republishing(licence):
    assert not is_open_licence(licence)


def test_a_page_says_what_its_own_card_lacks(real):
    def lacks(pattern):
        markup = next(real[1].glob(pattern)).read_text().partition('class="chips lacks"')[2]
        return re.findall("<li>(.*?)</li>", markup.partition("</ul>")[0])

    assert lacks("tasks/boolq-*") == ["evaluator"]
    assert lacks("tasks/sts22*.html") == ["data", "evaluator", "licence", "output schema"]
    assert lacks("contracts/wine-qda-*") == []


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 390)])
def test_real_runs_contracts_and_datasets_are_accessible_and_fit(page, real, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    names = ("GPT-3 6B, with a verifier", "QDA (scikit-learn)", "code-davinci-002")
    runs = [page_of(real[1], name) for name in names]
    others = ("contracts/bbh-cot-*", "datasets/bbh-*")
    for path in [*runs, *(next(real[1].glob(pattern)) for pattern in others)]:
        page.goto(path.as_uri())
        if path in runs[:2]:
            expect(page.locator(".records .fail").first).to_have_text("wrong")
        assert (path.name, serious(page), fits(page)) == (path.name, [], True)
        cut = "all => all.filter(box => box.scrollWidth > box.clientWidth).length"
        assert page.locator(".scroll:has(table)").evaluate_all(cut) == 0, path.name


def test_a_real_record_has_its_question_output_answer_and_truth(real, published):
    [source] = published.rglob("example_model_solutions.jsonl*")
    rows = map(json.loads, source.read_text().splitlines())
    wrong = [row for row in rows if not row["175b_verification"]["is_correct"]]
    page = page_of(real[1], "GPT-3 175B, with a verifier")
    assert f"Wrong ({len(wrong)})" in text(page, "records")
    for row, found in zip(wrong, piece(page, "wrong-0"), strict=False):
        assert found["input"] == [["question", row["question"]]]
        assert found["output"] == row["175b_verification"]["solution"]
        assert found["truth"] == row["ground_truth"].rpartition("A: ")[2].replace(",", "")


@pytest.mark.parametrize(("lower", "best"), [(False, range(39, 9, -1)), (True, range(30))])
def test_a_plot_of_many_systems_keeps_the_best_and_counts_the_rest(lower, best):
    runs = [
        ScoreRecord("t", f"s{n}", "m", str(n), f"run{n}", value=n, lower_is_better=lower)
        for n in range(40)
    ]
    drawn = plot(runs, None, None)
    assert (list(drawn.rows), drawn.left_out) == ([f"s{n}" for n in best], 10)
