"""A task's page and its panel: every score can be reached, and they agree with the command line."""

import csv
import json
import re

import pytest
from browsing import NASTY, downloaded, fits, serious, visiting
from outside import IN_CI
from projects import LAB, reported
from servers import served

import croissant_tasks as ct
from croissant_tasks.catalog.reports.leaderboard import boards as ranked
from croissant_tasks.explorer.evidence import board_query
from croissant_tasks.explorer.sitemap import page_name
from croissant_tasks.results.record import ScoreRecord

if IN_CI:
    from playwright.sync_api import expect

CT = "https://w3id.org/croissant-tasks/"
TABLE = CT + "imported/table/"
LONG = "a-laboratory/an-embedding-model-with-a-very-long-name-"
FORMULA = '=HYPERLINK("x"), "quoted"'
PERCENT = {"unit": "percent"}


def table_rows():
    """Task, system, metric, value, subset, split and date."""
    for n in range(700):
        for place, system in enumerate(["ant", "bee", "cat", "dog"][: 4 if n == 432 else 3]):
            yield "pairs", system, "f1", f"0.{n + 100}{place + 1}", f"pair-{n}", "test", ""
    yield "pairs", "ant", "f1", "0.25", "", "test", ""
    yield "pairs", "ant", "f1", "0.35", "pair-7", "dev", ""
    yield "pairs", "bee", "wer", "0.45", "pair-7", "test", ""
    for n in range(230):
        yield "crowd", f"model {n}", "accuracy", f"0.{n + 500}", "", "", ""
    for n in range(35):
        for place in range(9):
            yield "parts", f"s{place}", "accuracy", f"0.{n + 10}{place + 1}", f"p{n}", "", ""
    yield "parts", "late", "accuracy", "0.5", "p0", "", ""
    for system, value, date in [
        ("old", "5.5", "2018-03-01"),
        ("better", "4.25", "2019-06-01"),
        ("worse", "1234567.8", "2020-01-01"),
        ("best", "3", "2021-02-03"),
        (FORMULA, "4.25", ""),
    ]:
        yield "speech", system, "perplexity", value, "", "", date


@pytest.fixture(scope="module")
def boards(tmp_path_factory, own_cache):
    folder = tmp_path_factory.mktemp("boards")
    catalog = ct.Catalog(folder / "catalog")
    with (folder / "scores.csv").open("w", newline="") as file:
        header = ["task", "system", "metric", "value", "subset", "split", "date"]
        csv.writer(file).writerows([header, *table_rows()])
    ct.import_files([folder / "scores.csv"], "csv", catalog=catalog.folder)
    five = {"protocol": {"shots": 5}, "source": "https://arxiv.org/abs/2009.03300"}
    members = [{"task": TABLE + "parts", "recordSet": f"p{n}"} for n in range(35)]
    cards = [
        {"@id": LAB + "all", "@type": "TaskSuite", "name": "All parts", "averages": members},
        {"@type": "BenchmarkIdentity", "name": "Exam", "sameAs": [LAB + "exam", LAB + "test"]},
        {"@type": "SystemIdentity", "name": "Big Model", "alternateName": ["big-v1"]},
    ]
    catalog.add(
        [
            *map(ct.Card.from_dict, cards),
            reported("zero", 79.5, task="exam", result=PERCENT, protocol={"shots": 0}),
            reported("big-v1", 87.1, task="test", result=PERCENT, **five),
            reported(LONG + "one", 0.8550562, task="test", result={"unit": "fraction"}, **five),
            reported(LONG + "two", "80.2 ± 0.4", task="test", result=PERCENT, **five),
            reported(NASTY, "n/a", task="test", **five),
        ]
    )
    return catalog, ct.write_site(folder / "site", catalog=catalog.folder, bundled=False).folder


def address(site, task, query="", folder="tasks"):
    iri = (LAB if task in ("exam", "test", "all") else TABLE) + task
    return (site / folder / f"{page_name(iri)}.html").as_uri() + query


def visit(page, *where, **options):
    page.goto(address(*where, **options))
    expect(page.locator("#board")).to_have_attribute("aria-busy", "false")


def column(page, name):
    return page.locator(f"table.board tbody .{name}")


def data(path):
    return json.loads(
        json.loads(re.fullmatch(r"loaded\(JSON.parse\((.*)\)\);\n", path.read_text())[1])
    )


def published(site, task):
    """Each board in a task's data files, as its ranks, systems and values."""
    found = {}
    for piece in map(data, site.glob(f"boards/{page_name(task)}.*.js")):
        for heading, subset, rows in piece["boards"]:
            about = piece["headings"][heading]
            named = [dict(zip(piece["fields"]["Row"], row, strict=True)) for row in rows]
            key = about["metric"], subset, about["key"]
            assert key not in found
            found[key] = [(r["rank"], piece["systems"][r["system"]][3], r["value"]) for r in named]
    return found


def ranks(board):
    """The site gives no row to a claim that shares the rank of a run of its contract."""
    runs = {(entry.scores[0].contract, entry.rank) for entry in board.entries if entry.verified}
    rows = (e for e in board.entries if e.verified or (e.scores[0].contract, e.rank) not in runs)
    return [(entry.rank, entry.system, entry.value) for entry in rows]


def assert_agrees(catalog, site, task, name):
    """The task's page has the boards that `name` gives, and opens on the first."""
    shown, whole = published(site, task), catalog.leaderboard(name, reported=True)
    assert sorted(shown.values(), key=repr) == sorted(map(ranks, whole), key=repr)
    first = ranks(catalog.leaderboard(name, reported=True, fold=True)[0])
    headline = data(site / "boards" / f"{page_name(task)}.js")["headline"]
    assert shown[tuple(headline.values())][: len(first)] == first


@pytest.mark.parametrize("task", ["pairs", "crowd", "parts", "speech"])
def test_every_score_is_on_a_board_that_the_command_line_also_gives(boards, task):
    assert_agrees(*boards, TABLE + task, task)
    shown = published(boards[1], TABLE + task).items()
    found = [(key[:2], *row[1:]) for key, rows in shown for row in rows]
    given = [((r[2], r[4]), r[1], float(r[3])) for r in table_rows() if r[0] == task]
    assert sorted(found) == sorted(given)


@pytest.mark.parametrize(("task", "name"), [("exam", "Exam"), ("test", "Exam"), ("all", "all")])
def test_benchmarks_and_suites_agree_with_the_command_line(boards, task, name):
    assert_agrees(*boards, LAB + task, name)


@pytest.mark.parametrize(
    ("task", "name"),
    [
        ("catalog/gsm8k", "GSM8K"),
        ("catalog/bbh", "BBH"),
        ("catalog/wine-cultivar", "wine-cultivar"),
        ("imported/lm-eval/arc_challenge", "ARC-Challenge"),
        ("imported/mteb/CataloniaTweetClassification", "CataloniaTweetClassification"),
    ],
)
def test_real_imports_and_runs_agree_with_the_command_line(real, task, name):
    assert_agrees(ct.Catalog(real[0]), real[1], CT + task, name)


@pytest.mark.parametrize(
    ("claim", "others", "expected"),
    [
        ("96.1", [], [(1, "run"), (1, "claim")]),
        ("96.1", ["90"], [(1, "run"), (1, "claim"), (2, "other")]),
        (repr(171 / 178 * 100), ["90"], [(1, "run"), (1, "claim"), (2, "other")]),
        ("96.2", [], [(1, "claim"), (2, "run")]),
        ("96", [], [(1, "run"), (2, "claim")]),
        ("96.1", ["96.08"], [(1, "claim"), (2, "other"), (3, "run")]),
    ],
)
def test_a_claim_is_level_only_with_a_run_that_rounds_to_it(claim, others, expected):
    def score(system, text, unit="percent", **more):
        return ScoreRecord("t", system, "f1", text, system, value=float(text), unit=unit, **more)

    scores = [score("claim", claim, contract="c"), *(score("other", text) for text in others)]
    scores.append(score("run", repr(171 / 178), "fraction", contract="c", status="verified"))
    (board,) = ranked(scores, {})
    assert [(entry.rank, entry.system) for entry in board.entries] == expected
    by_name = {entry.system: entry for entry in board.entries}
    is_level = by_name["run"].rank == by_name["claim"].rank
    assert bool(by_name["run"].repeats) == by_name["claim"].is_repeated == is_level


@pytest.mark.parametrize("trial", [{"samples": "3 of 2376"}, {"limit": "10"}])
def test_a_run_on_a_few_records_does_not_come_before_a_full_board(trial):
    few = ScoreRecord("t", "a", "f1", "0.3", "a", value=0.3, status="verified", setting=trial)
    full = ScoreRecord("t", "b", "f1", "0.7", "b", value=0.7, setting={"samples": "2376"})
    assert [board.entries[0].system for board in ranked([few, full], {})] == ["b", "a"]


def test_a_large_task_comes_in_pieces_and_its_page_holds_one_board(boards):
    name = page_name(TABLE + "pairs")
    pieces = [data(path) for path in boards[1].glob(f"boards/{name}.*.js")]
    assert max(sum(len(rows) for *_, rows in piece["boards"]) for piece in pieces) < 1100
    text = (boards[1] / "tasks" / f"{name}.html").read_text()
    assert text.count("<table") == 1 and "f1 on pair-432" in text


def test_a_reader_chooses_a_board_and_comes_back_to_it(boards, page):
    visit(page, boards[1], "pairs")
    expect(column(page, "system")).to_have_text(["dog", "cat", "bee", "ant"])
    before = page.evaluate("history.length")
    page.get_by_role("combobox", name="Subset").press_sequentially("pair-699")
    expect(column(page, "value")).to_have_text(["0.7993", "0.7992", "0.7991"])
    page.get_by_role("combobox", name="Subset").fill("no sub")
    page.keyboard.press("Enter")
    expect(column(page, "value")).to_have_text(["0.25"])
    page.get_by_role("combobox", name="Subset").fill("pair-7")
    setting = page.get_by_role("combobox", name="Setting")
    expect(setting.locator("option")).to_have_text(["3 entries: split test", "1 entry: split dev"])
    setting.press("ArrowDown")
    expect(column(page, "value")).to_have_text(["0.35"])
    assert page.evaluate("history.length") == before
    page.get_by_role("link", name="Datasets").click()
    page.go_back()
    expect(column(page, "value")).to_have_text(["0.35"])
    page.get_by_role("combobox", name="Metric").select_option("wer")
    expect(page.locator("#board h3")).to_have_text("wer on pair-7 lower is better")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_an_address_opens_a_scores_own_board_or_says_that_it_cannot(boards, page):
    visit(page, boards[1], "pairs", board_query("F1", {"subset": "pair-7", "split": "dev"}))
    expect(column(page, "value")).to_have_text(["0.35"])
    visit(page, boards[1], "pairs", "?metric=f1&subset=gone&sort=constructor&page=-4")
    expect(page.get_by_role("alert")).to_contain_text("no board for the subset “gone”")
    expect(page.locator("#board h3")).to_have_text("f1 on pair-432")


def test_every_row_can_be_reached_by_paging_sorting_and_filtering(boards, page):
    page.set_viewport_size({"width": 1280, "height": 400})
    visit(page, boards[1], "crowd")
    seen = column(page, "system").all_inner_texts()
    for _ in range(9):
        page.get_by_role("button", name="Next entries").click()
        seen += column(page, "system").all_inner_texts()
    assert seen == [f"model {n}" for n in reversed(range(230))]
    page.get_by_role("button", name="System").click()
    expect(column(page, "system").nth(10)).to_have_text("model 10")
    expect(column(page, "rank").first).to_have_text("230")
    page.evaluate("scrollTo(0, 600)")
    page.goto((boards[1] / "datasets.html").as_uri())
    page.go_back()
    expect(column(page, "system").first).to_have_text("model 0")
    expect(column(page, "system").nth(12)).to_be_in_viewport()
    page.get_by_label("Filter by system").fill("MODEL-217")
    expect(column(page, "rank")).to_have_text(["13"])
    page.reload()
    expect(page.locator("#pager")).to_contain_text("1 that match, of 230 entries")


def test_scores_have_one_unit_a_level_a_source_and_an_interval(boards, page):
    visit(page, boards[1], "exam")
    expect(column(page, "value")).to_have_text(["87.1%", "85.51%", "80.2% ± 0.4", "n/a"])
    expect(column(page, "system")).to_have_text(["Big Model", LONG + "one", LONG + "two", NASTY])
    expect(column(page, "evidence")).to_have_text(["reported"] * 4)
    expect(column(page, "source").get_by_role("link")).to_have_text(["arXiv 2009.03300"] * 4)
    dots = [dot.bounding_box()["x"] for dot in page.locator(".interval circle").all()]
    assert (dots[1] - dots[2]) / (dots[0] - dots[2]) == pytest.approx(5.30562 / 6.9, abs=0.01)
    assert page.locator(".interval .reach").count() == 1
    page.get_by_text("How to read these scores").click()
    expect(page.get_by_text("one standard error: over its seeds")).to_be_visible()
    page.get_by_role("link", name="Big Model").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Big Model")


def test_ties_are_marked_and_progress_says_what_its_dates_are(boards, page):
    visit(page, boards[1], "speech")
    expect(column(page, "rank")).to_have_text(["1", "=2", "=2", "4", "5"])
    expect(column(page, "value")).to_have_text(["3", "4.25", "4.25", "5.5", "1,234,568"])
    expect(column(page, "source")).to_have_text(["imported file"] * 5)
    records = ["2021-02-03: 3, best", "2019-06-01: 4.25, better", "2018-03-01: 5.5, old"]
    expect(page.locator(".progress .record")).to_have_text(records[::-1])
    expect(page.locator("#progress")).to_contain_text(
        "A date is the day that the source gives. The line is the best dated score so far. "
        "1 score of 5 has no day"
    )
    page.get_by_role("button", name="Date").click()
    expect(column(page, "system")).to_have_text(["best", "worse", "better", "old", FORMULA])


def test_the_download_has_the_whole_board_and_no_formula(boards, page):
    visit(page, boards[1], "speech", "?system=best")
    assert [(row["rank"], row["system"], row["value"]) for row in downloaded(page)] == [
        ("1", "best", "3"),
        ("2", "'" + FORMULA, "4.25"),
        ("2", "better", "4.25"),
        ("4", "old", "5.5"),
        ("5", "worse", "1234567.8"),
    ]


def test_a_suite_shows_its_mean_and_every_task_of_every_entry(boards, page):
    visit(page, boards[1], "all")
    expect(page.locator("#board h3").first).to_have_text("accuracy mean of 35 tasks")
    expect(column(page, "value").first).to_have_text("0.279")
    page.get_by_role("button", name="Next columns").click()
    page.get_by_role("button", name="Next tasks").click()
    last = page.locator(".by-subtask tr").last
    expect(last.locator("th, td")).to_contain_text(["p34", "0.444", "0.443", "0.442", "0.441"])
    rows = downloaded(page)
    assert rows[8]["subtask: parts (accuracy, p34)"] == "0.441"
    expect(column(page, "value").last).to_have_text("lacks 34 of 35")
    expect(column(page, "system").last).to_contain_text("and 31 more")
    assert re.fullmatch("lacks 34 of 35, missing parts.* and 31 more", rows[9]["shown"])


def test_a_panel_shows_the_pages_board_or_the_one_that_was_chosen(boards, page):
    page.set_viewport_size({"width": 420, "height": 560})
    page.goto(address(boards[1], "exam", folder="panels"))
    expect(column(page, "value").first).to_have_text("87.1%")
    expect(column(page, "system")).to_contain_text([LONG + "one", LONG + "two"])
    expect(page.locator(".board-heading")).to_contain_text(re.compile("accuracy.*shots 5", re.S))
    expect(page.get_by_text("This task has other boards too")).to_be_visible()
    assert fits(page) and serious(page) == []
    visit(page, boards[1], "exam")
    page.get_by_role("combobox", name="Setting").select_option(index=1)
    expect(column(page, "value")).to_have_text(["79.5%"])
    snippet = page.locator("#embed pre").inner_text()
    page.get_by_role("link", name="See the panel").click()
    expect(column(page, "value")).to_have_text(["79.5%"])
    expect(page.locator(".board-heading")).to_contain_text("shots 0")
    assert page.url.partition("/panels/")[2].replace("&", "&amp;") in snippet
    page.goto(address(boards[1], "speech", folder="panels"))
    assert "other boards" not in page.inner_text("main")


def test_a_served_page_loads_its_pieces_and_no_others(boards, page):
    name = page_name(TABLE + "pairs")
    with visiting(page, served(boards[0].folder)) as url:
        page.goto(f"{url}/tasks/{name}.html?metric=f1&subset=pair-0")
        expect(column(page, "value")).to_have_text(["0.1003", "0.1002", "0.1001"])
        for path in (f"boards/{name}.99.js", f"boards/{name}.01.js", f"panels/{name}.0.html"):
            assert page.request.get(f"{url}/{path}").status == 404


REAL = ("gsm8k-29*", "wine-cultivar-*", "bbh-[0-9a-f]*", "arc-challenge-*", "longley-*")
ROWS = """() => [...document.querySelectorAll("#board :is(.board-heading, .board tbody, .board-notes) *")]
    .filter((node) => !node.closest("svg"))
    .map((n) => [n.tagName, n.className, n.title, n.href, n.textContent.replace(/\\s/g, "")])"""


def test_a_page_without_scripts_shows_the_same_board(real, browser, page):
    plain = browser.new_page(java_script_enabled=False)
    for pattern in REAL:
        path = next(real[1].glob(f"tasks/{pattern}"))
        plain.goto(path.as_uri())
        page.goto(path.as_uri())
        expect(page.locator("#board")).to_have_attribute("aria-busy", "false")
        assert page.evaluate(ROWS) == plain.evaluate(ROWS) != []
    plain.close()


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 900), ("dark", 390)])
def test_name_score_level_and_source_are_on_the_screen(real, boards, page, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    pages = [next(real[1].glob(f"tasks/{pattern}")).as_uri() for pattern in REAL[1:3]]
    for url in (*pages, address(boards[1], "exam"), address(boards[1], "speech")):
        page.goto(url)
        expect(page.locator("#board")).to_have_attribute("aria-busy", "false")
        for name in ("system", "value", "evidence", "source"):
            cell = column(page, name).first
            box = cell.bounding_box()
            assert cell.inner_text().strip() and 0 <= box["x"] < box["x"] + box["width"] <= width
        assert fits(page) and (width == 900 or serious(page) == []), url


def test_a_contracts_board_fits_its_column(real, page):
    page.goto(next(real[1].glob("contracts/wine-qda-*")).as_uri())
    sheet, date = page.locator(".sheet").bounding_box(), column(page, "date").bounding_box()
    assert date["x"] + date["width"] <= sheet["x"] + sheet["width"]
    page.get_by_role("link", name="Open this board").click()
    expect(column(page, "value").first).to_have_text("99.44% ± 0.56")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_claim_is_on_its_board_and_one_row_with_the_run_that_repeats_it(real, page):
    page.goto(next(real[1].glob("tasks/longley-*")).as_uri())
    expect(column(page, "source")).to_have_text(["claim"])
    assert "No scores yet" not in page.inner_text("main")
    page.goto(next(real[1].glob("tasks/wine-cultivar-*")).as_uri())
    expect(column(page, "rank")).to_have_text(["1", "2", "3"])
    # 177 of 178 wines, and the paper's other two figures.
    expect(column(page, "value")).to_have_text(["99.44% ± 0.56", "98.9%", "96.1%"])
    expect(column(page, "source")).to_have_text(["run claim", "claim", "claim"])
    expect(column(page, "evidence").first).to_have_text("executed reproduced")
    page.goto(next(real[1].glob("tasks/gsm8k-29*")).as_uri())
    expect(column(page, "against").filter(has_text="be")).to_have_text(["best", "behind"])
