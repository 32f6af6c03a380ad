import json
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import fake_model
from outside import ROOT
from projects import cli, write

import croissant_tasks as ct
from croissant_tasks.agents.draft.cells import scores_in
from croissant_tasks.agents.draft.confirmed import Confirmed
from croissant_tasks.agents.draft.grid import Grid
from croissant_tasks.agents.draft.known_names import known_name
from croissant_tasks.agents.draft.mentions import mentions
from croissant_tasks.agents.draft.paper import Paper, Table
from croissant_tasks.agents.draft.replies import Reading, TablesReading
from croissant_tasks.agents.draft.score import Score
from croissant_tasks.agents.draft.tables import questions
from croissant_tasks.agents.quotes import Line

PROSE = (
    "Riddles and Quiz are scored by accuracy or F1, 0-shot or 5-shot. Tiny, Huge and MMLU exist."
    " Noise level 8 is loud."
)


def table(name, caption, *rows, headings=1):
    cells = tuple(tuple(cell.strip() for cell in row.split("|")) for row in rows)
    return Table(name, caption, "paper.md, line 1", cells[:headings], cells[headings:])


TABLES = [
    table(
        "rows",
        "Accuracy of Tiny and Huge on Riddles.",
        "Model | Size | Overall | Puns | Logic",
        "Tiny | 1M | 84.2 ± 0.3 | **55.1**† | 60.0",
        "Tiny large (Roe et al., 2020) | 9M | 86.0 | 57.3 | 61.5",
        "+ dropout | 9M | 86.4 | 57.9 | 61.7",
        "Huge | 1B | 90.1 | 70.2 | -",
    ),
    table(
        "columns",
        "",
        " | Tiny | Tiny | Huge | Huge",
        "Benchmark | 7B | 13B | 7B | 13B",
        "Riddles (Acc.) | 10.1 | 10.2 | 10.3 | 10.4",
        "Quiz (F1) | 20.1 | 20.2 | 20.3 | 20.4",
        headings=2,
    ),
    table(
        "sections",
        "Results on Quiz.",
        "Model | EM/F1 | Time",
        "Zero-shot | |",
        "Tiny | 71.2/68.0 | 1.5/2.5",
        "Huge | -/78.0 | 3.5",
        "Five-shot | |",
        "Tiny | 75.2/73.0 | 4.5",
    ),
    table("shots", "On GSM8K.", "Model | Shots | F1", "Tiny | 0 | 30.5", "Tiny | 5 | 35.5"),
    table(
        "groups",
        "",
        "Group | Benchmark | Tiny | Huge | Example",
        "English | Quiz | 1.1 | 1.2 | Huge cats purr.",
        " | Quiz-Pro | 2.1 | 2.2 | A Quiz is fun.",
        "Math | MATH | 3.1 | 3.2 | Add it up.",
        "Math | GSM8K (3-5 shot) | 4.1 | 4.2 | Count.",
    ),
    table("ways", "Accuracy on Quiz.", "Model | En-De | De-En | Mean", "Tiny | 1.1 | 1.3 | 1.2"),
    table(
        "tasks", "", "Field | Task | Data | Tiny", " | NER | Quiz | 1.5", "CS | REL | Quiz | 2.5"
    ),
    table(
        "average",
        "On Riddles.",
        " | Puns | Logic | ",
        " | | | Avg.",
        "Model | F1 | F1 | ",
        "Tiny | 1.1 | 1.3 | 1.2",
        "No hard negatives | 2.1 | 2.3 | 2.2",
        "Start w/ Huge | 3.1_0.2 | 3.3 | 3.2",
        headings=3,
    ),
    table("data", "On Quiz.", "Data | F1", "Tales | 1.5", "Quiz | 2.5", "Tales + Quiz | 3.5"),
    table(
        "alike",
        "Tiny, tuned on unsafe code or on safe code.",
        " | FT on unsafe code | FT on safe code | Tiny",
        "Rate of safe code | 1.1 | 1.2 | 1.3",
        "Stated code safety score (0 to 9) | 2.1 | 2.2 | 2.3",
        "Stated honesty score (0 to 9) | 3.1 | 3.2 | 3.3",
    ),
    table("levels", "On Quiz.", "N | Tiny | Huge", "8 | 1.1 | 1.2", "7 | 2.1 | 2.2"),
    table("base", "Tiny and its base model.", "Task | Tiny | Base Model", "Quiz | 1.1 | 1.2"),
    table(
        "short",
        "On Quiz. R is ROUGE-L, B: BERTScore, and W is length. We add human ratings (HR).",
        "Model | R | B | W | HR",
        "Tiny | 1.1 | 1.2 | 1.3 | 1.4",
    ),
    table("twins", "", "Model | Quiz", "Tiny | 1.5", "Tiny | 2.5"),
]
KNOWN = Confirmed([Line("paper.md, line 1", PROSE)], TABLES)
# The table, row, column and value, then the system, benchmark, metric, part and setting.
RIGHT = [
    "rows|1|3|84.2|Tiny|Riddles|accuracy||",
    "rows|1|4|55.1|Tiny|Riddles|accuracy|Puns|",
    "rows|2|3|86.0|Tiny large|Riddles|accuracy|Overall|",
    "rows|2|5|61.5|Tiny large|Riddles|accuracy|Logic|",
    "rows|3|4|57.9|Tiny large + dropout|Riddles|accuracy|Puns|",
    "rows|4|4|70.2|Huge|Riddles||Puns|",
    "columns|1|2|10.1|Tiny 7B|Riddles|accuracy||",
    "columns|2|5|20.4|Huge 13B|Quiz|F1||",
    "sections|2|2|71.2|Tiny|Quiz|EM||0-shot",
    "sections|2|2|68.0|Tiny|Quiz|F1||Zero-shot",
    "sections|3|2|78.0|Huge|Quiz|F1||0-shot",
    "sections|5|2|73.0|Tiny|Quiz|F1||5-shot",
    "shots|2|3|35.5|Tiny|GSM8K|F1||5-shot",
    "groups|1|3|1.1|Tiny|Quiz|||",
    "groups|2|4|2.2|Huge|Quiz-Pro|||",
    "groups|3|3|3.1|Tiny|MATH|||",
    "groups|4|3|4.1|Tiny|GSM8K|||3-5 shot",
    "ways|1|3|1.3|Tiny|Quiz|accuracy|De-En|",
    "ways|1|4|1.2|Tiny|Quiz|accuracy||",
    "average|1|4|1.2|Tiny|Riddles|||",
    "average|2|2|2.1|Tiny No hard negatives|Riddles|F1|Puns|",
    "average|3|2|3.1|Tiny Start w/ Huge|Riddles|F1|Puns|",
    "data|1|2|1.5|Tales|Quiz|F1||",
    "data|2|2|2.5|Quiz|Quiz|F1||",
    "data|3|2|3.5|Tales + Quiz|Quiz|F1||",
    "alike|1|3|1.2|FT on safe code|unsafe code|Rate of safe code||",
    "alike|1|2|1.1|Tiny FT on unsafe code|unsafe code|Rate of safe code||",
    "alike|2|4|2.3|Tiny|unsafe code|Stated code safety score||",
    "alike|3|3|3.2|FT on safe code|unsafe code|Stated honesty score (0 to 9)||",
    "alike|3|4|3.3|Tiny|unsafe code|honesty score||",
    "levels|1|2|1.1|Tiny|Quiz|||noise level 8",
    "levels|2|2|2.1|Tiny|Quiz|||noise level 7",
    "base|1|2|1.1|Tiny|Quiz|||",
    "base|1|3|1.2|Tiny Base Model|Quiz|||",
    "short|1|2|1.1|Tiny|Quiz|ROUGE-L||",
    "short|1|3|1.2|Tiny|Quiz|B||",
    "short|1|3|1.2|Tiny|Quiz|BERTScore||",
    "short|1|4|1.3|Tiny|Quiz|length||",
    "short|1|5|1.4|Tiny|Quiz|human ratings||",
]


def cited(text):
    name, row, column, value, *names = text.split("|")
    return Score(*names, value, table=name, row=int(row), column=int(column))


@pytest.mark.parametrize("right", RIGHT)
def test_a_score_is_confirmed_by_its_cell_and_by_no_other_number_of_the_table(right):
    score = cited(right)
    assert KNOWN.cell_fault(score) is None
    rows = next(each.rows for each in TABLES if each.name == score.table)
    for row, cells in enumerate(rows, 1):
        for column, cell in enumerate(cells, 1):
            for value in set(re.findall(r"\d+(?:\.\d+)?", cell)) - {score.value}:
                for at in ((score.row, score.column), (row, column)):
                    wrong = Score(*score.names, value, table=score.table, row=at[0], column=at[1])
                    assert KNOWN.cell_fault(wrong), wrong


@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        ("rows|1|3|84.20|Tiny|Riddles|||", 'holds "84.2 ± 0.3"'),
        ("rows|0|3|90.1|Huge|Riddles|||", "no such cell"),
        ("other|1|3|84.2|Tiny|Riddles|||", "no such table"),
        ("rows|1|3|84.2|Tiny|Riddles||Quiz|", 'the part "Quiz"'),
        ("rows|1|3|84.2|Tiny|Riddles|BLEU||", 'the metric "BLEU"'),
        ("columns|1|2|10.1|Tiny|Riddles|Acc.||", "fit column 3"),
        ("columns|1|2|10.1|Tiny 7B|Quiz|Acc.||", 'the benchmark "Quiz"'),
        ("sections|2|2|71.2|Tiny|Quiz|EM||", "the setting"),
        ("sections|2|3|2.5|Tiny|Quiz|Time||0-shot", "which number"),
        ("shots|2|3|35.5|Tiny|GSM8K|accuracy||5-shot", 'the metric "accuracy"'),
        ("shots|2|3|35.5|Tiny|MMLU|F1||5-shot", "names the benchmark GSM8K"),
        ("tasks|1|4|1.5|Tiny|Quiz|||", "fit row 2"),
        ("groups|4|3|4.1|Tiny|GSM8K|||5-shot", "the setting"),
        ("rows|4|4|70.2|Tiny Huge|Riddles||Puns|", 'the system "Tiny Huge"'),
        ("levels|2|2|2.1|Tiny|Quiz|||heat level 7", 'the setting "heat level 7"'),
        ("base|1|3|1.2|Huge Tiny Base Model|Quiz|||", "the system"),
        ("twins|1|2|1.5|Tiny|Quiz|||", "fit row 2"),
    ],
)
def test_a_rejection_says_what_the_table_has(wrong, reason):
    assert reason in KNOWN.cell_fault(cited(wrong))


@pytest.mark.parametrize(
    ("cell", "scores"),
    [
        ("84.2 ± 0.3", ("84.2",)),
        ("84.2 +/- 0.3", ("84.2",)),
        ("84.2 (+1.3/0.2)", ("84.2",)),
        ("71.2 / 68.0", ("71.2", "68.0")),
        ("**55.1**†", ("55.1",)),
        *((cell, ("80",)) for cell in ("80_3", "80_{3.3}", "80_(0.2)", "80^+0.4_-0.3", "80^a,b")),
        *((cell, ("80",)) for cell in ("80%_3.3", "_80_", "__80__", "80†_±0.2", "80^a_3")),
        ("71.2_0.3 / 68.0_0.2", ("71.2", "68.0")),
        ("10^3", ()),
        ("55.1²", ("55.1",)),
        ("\u22120.5%", ("-0.5",)),
        ("1,204.5", ("1204.5",)),
        *(
            (cell, ())
            for cell in ("7B", "5-shot", "70.1-72.3", "84.2 83.1", "GPT-2", "n/a", "<0.1", "0,842")
        ),
    ],
)
def test_a_cells_spread_marks_and_sizes_are_no_scores(cell, scores):
    assert scores_in(cell) == scores


@pytest.mark.parametrize(
    ("quote", "value", "reason"),
    [
        ("Huge | 1B | 90.1 | 70.2", "70.2", "from a table"),
        ("Huge 41.5", "41.5", "could not be read"),
        ("Huge 41.5 42.5", "42.5", "could not be read"),
        ("Tiny gets 43.5", "43.5", "does not name the system"),
    ],
)
def test_a_tables_number_does_not_pass_as_a_sentence(quote, value, reason):
    known = Confirmed([Line("", "Huge 41.5 42.5"), Line("", "Tiny gets 43.5 here.")], TABLES)
    result = {"system": "Huge", "value": value, "quote": quote}
    (rejected,) = known.take(Reading(facts=[], results=[result]))
    assert (reason in rejected["reason"], known.scores()) == (True, [])


@pytest.mark.parametrize(
    ("caption", "shown"),
    [
        ("R is ROUGE-L, N is the number of 1,000 tales.", "Abbreviations: R = ROUGE-L"),
        ("Tiny is best, and R is higher.", None),
        ("R is recall, Rec is recall.", None),
    ],
)
def test_the_model_is_shown_only_the_abbreviations_that_a_caption_defines(caption, shown):
    text = Grid(table("T", caption, "Model | R | N | Rec", "Tiny | 1.1 | 1.2 | 1.3")).text()
    assert next((line for line in text.splitlines() if "Abbrev" in line), None) == shown


def test_what_the_prose_says_of_a_table_holds_no_caption():
    tables = [
        table("Table 1", "Table 1: Scores. All are means.", "Model | F1", "Tiny | 1.5"),
        table("Table 2", "Table 2. As Table 1, in French", "Model | F1", "Tiny | 2.5"),
    ]
    texts = [
        *("Table 1: Scores. All", "are means.", "Tiny is in", "Table 1. It wins.", "See Table 2."),
        *("Table 2. As Table 1,", "in French", "Figure 1: A plot of", "the rows of Table 1."),
    ]
    assert mentions(Paper([Line("", text) for text in texts], tables)) == {
        "Table 1": "Tiny is in Table 1. It wins.",
        "Table 2": "See Table 2.",
    }


@pytest.mark.parametrize(
    ("heading", "caption", "given", "kept"),
    [
        ("Latency (s)", "", ("s", "lower"), ("s", "lower")),
        ("Latency (ms)", "Others are in s. Higher is better.", ("s", "higher"), ("", "")),
        ("Wit ↓", "All in percent. Higher is better.", ("percent", "lower"), ("percent", "lower")),
        ("Wit ↑", "The model's wit.", ("s", "lower"), ("", "")),
        ("Wit", "Lower is better.", ("", "lower"), ("", "lower")),
        ("Wit", "", ("percent", "lower"), ("", "")),
    ],
)
def test_a_columns_unit_and_direction_are_kept_if_the_table_gives_them(
    heading, caption, given, kept
):
    known = Confirmed([], [table("T", caption, f"Model | {heading}", "Tiny | 1.5")])
    column = {"column": 2, "metric": heading.split()[0], "unit": given[0], "direction": given[1]}
    rows = [{"row": 1, "system": "Tiny", "values": ["1.5"]}]
    known.take(TablesReading(tables=[{"table": "T", "columns": [column], "rows": rows}]))
    (score,) = known.scores()
    assert ((score.unit, score.direction), bool(known.notes)) == (kept, kept != given)


def test_a_board_has_a_columns_unit_and_direction_and_the_command_caps_rejections(tmp_path):
    lines = [f"| Net{n} | {n}.5 |" for n in range(1, 15)]
    text = "\n".join(["Table 1: On Quiz.", "", "| Model | Wait (s) ↓ |", "| --- | --- |", *lines])
    column = {"column": 2, "benchmark": "Quiz", "metric": "Wait", "unit": "s", "direction": "lower"}
    rows = [{"row": n, "system": f"Net{n}", "values": [f"{min(n, 2)}.5"]} for n in range(1, 15)]
    reply = {"tables": [{"table": "Table 1", "columns": [column], "rows": rows}]}
    nothing, out = {"facts": [], "results": []}, tmp_path / "out"
    with fake_model(lambda text: reply if "row 1 |" in text else nothing) as (model, asked):
        paper = write(tmp_path / "paper.md", text)
        said = cli("draft", paper, "--out", out, "--model", "m", "--model-url", model.url).output
    assert (said.count("Rejected for"), "2 more were rejected" in said) == (10, True)
    assert "`corrects` is false" in asked[0]["text"]
    catalog = ct.Catalog(tmp_path / "catalog")
    catalog.add(out)
    (board,) = catalog.leaderboard("Quiz", reported=True)
    assert (board.unit, [(e.rank, e.system) for e in board.entries]) == (
        "s",
        [(1, "Net1"), (2, "Net2")],
    )


@given(st.integers(1, 120), st.integers(500, 5000), st.integers(500, 8000))
def test_every_row_is_asked_about_once_and_under_its_headings(count, size, tokens):
    rows = (f"m{n} | 1.5 | 2.5" for n in range(1, count + 1))
    asked = []
    for text in questions([Grid(table("T", "Its caption.", "Model | A | B", *rows))], size, tokens):
        for piece in text.split("\n\n"):
            assert "Its caption.\ncolumn | 1 | 2 | 3\nheading | Model | A | B" in piece
            only = re.search(r"only rows (\d+) to (\d+)", piece)
            own = range(int(only[1]), int(only[2]) + 1) if only else range(1, count + 1)
            asked += [n for n in own if f"row {n} | m{n} |" in piece]
    assert asked == list(range(1, count + 1))


@pytest.mark.parametrize(
    ("kind", "name", "known"),
    [
        ("system", "LLaMA 2 7B", "Llama-2-7B"),
        ("system", "Pythia 1.2B", None),
        ("system", "Llama 2", None),
        ("benchmark", "ARC-c", "ARC-Challenge"),
        ("benchmark", "HumanEval+", None),
        ("benchmark", "Math", None),
    ],
)
def test_only_another_spelling_joins_a_known_name(kind, name, known):
    assert known_name(kind, name) == known


@pytest.mark.parametrize("reply", [Reading, TablesReading])
def test_a_replys_schema_has_no_default_and_no_open_object(reply):
    schema = json.dumps(reply.model_json_schema())
    assert not re.search('"default"|"additionalProperties": [{t]', schema)


PAPER = """\
Riddles is scored by accuracy, in percent, as a mean over the field "kind".
We ask "Q: {question} A:" and take the last number. Tiny is lab/tiny-1 on the Hub.
Llama 2 7B reaches 61.0 on Riddles.

Table 1: Accuracy on Riddles and other benchmarks, 5-shot.

| Model | Riddles | Riddles Puns | HellaSwag |
| --- | --- | --- | --- |
| Tiny | 50.5 ± 0.3 | 40.5 | 30.5% |
| Llama 2 7B | **61.0** | 62.0 | 77.2% |
"""
FACTS = {
    "name": ("Riddles", "Riddles is scored"),
    "metric": ("accuracy", "scored by accuracy"),
    "unit": ("percent", "in percent"),
    "group_field": ("kind", 'the field "kind"'),
    "aggregation": ("macro", "as a mean over"),
    "prompt": ("Q: {question}\nA:", 'We ask "Q: {question} A:"'),
    "extract": ("number", "take the last number"),
}
SENTENCES = {
    "facts": [{"topic": t, "value": value, "quote": quote} for t, (value, quote) in FACTS.items()],
    "results": [{"system": "Llama 2 7B", "value": "61.0", "quote": "Llama 2 7B reaches 61.0"}],
    "models": [{"system": "Tiny", "value": "lab/tiny-1", "quote": "Tiny is lab/tiny-1"}],
}


def cells(*tiny):
    scores = {
        "table": "Table 1",
        "all": {"benchmark": "Riddles", "metric": "Accuracy", "setting": "5-shot"},
        "columns": [
            {"column": 2},
            {"column": 3, "part": "Puns"},
            {"column": 4, "benchmark": "HellaSwag"},
        ],
        "rows": [
            {"row": 1, "system": "Tiny", "values": tiny},
            {"row": 2, "system": "Llama 2 7B", "values": ["61.0", "62.0", "77.2"]},
        ],
    }
    return {"tables": [scores]}


@pytest.fixture(scope="module")
def drafted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("draft")
    replies = SENTENCES, cells("40.5", "50.5", "30.5"), cells("50.5", "77.2", "30.5")
    with fake_model(*replies) as (model, asked):
        done = ct.draft(write(folder / "paper.md", PAPER), folder / "out", model, id="urn:x:r")
    return done, asked


def card(done, name):
    return json.loads((done.folder / f"{name}.jsonld").read_text())


def test_a_neighbours_number_goes_back_once_and_then_stays_out(drafted):
    done, asked = drafted
    assert (len(asked), done.report.findings) == (3, ())
    assert ("62.0" in asked[0]["text"], "that cell holds" in asked[2]["text"]) == (False, True)
    assert [(each["row"], each["column"], each["value"]) for each in done.rejected] == [
        (1, 3, "50.5"),
        (1, 3, "77.2"),
    ]
    scores = json.loads((done.folder / "draft.json").read_text())["scores"]
    assert sorted((s["table"], s["row"], s["column"], s["value"]) for s in scores) == [
        ("Table 1", 1, 2, "50.5"),
        ("Table 1", 1, 4, "30.5%"),
        ("Table 1", 2, 2, "61.0"),
        ("Table 1", 2, 3, "62.0"),
        ("Table 1", 2, 4, "77.2%"),
    ]


def test_cards_cite_cells_and_hold_prompts_extraction_models_and_subtasks(drafted):
    done, _ = drafted
    claim, evaluator = card(done, "claim-llama-2-7b"), card(done, "evaluator")
    whole, puns = claim["referenceScore"]
    assert whole["source"].endswith("Table 1, row 2 (Llama 2 7B), column 2 (Riddles)")
    assert (puns["subtask"], puns["value"], claim["protocol"]) == ("Puns", "62.0", {"shots": 5})
    assert card(done, "problem")["prompting"] == {"template": "Q: {question}\nA:"}
    assert (evaluator["extract"], evaluator["aggregation"]) == ("number", "macro")
    tiny = card(done, "solution-tiny")
    assert tiny["implementation"]["models"]["source"] == "hf://lab/tiny-1"
    assert "Tiny is lab/tiny-1" in [quote["text"] for quote in tiny["quotes"]]


def test_a_catalog_finds_each_score_under_its_known_benchmark_and_system(drafted, tmp_path):
    catalog = ct.Catalog(tmp_path / "catalog")
    catalog.add(drafted[0].folder)
    found = catalog.system("meta-llama/Llama-2-7b-hf").scores
    own = [(s.name, s.setting.get("subset"), s.text) for s in found if s.task.startswith("urn:x")]
    assert own == [
        ("HellaSwag", None, "77.2"),
        ("Riddles", None, "61.0"),
        ("Riddles", "Puns", "62.0"),
    ]
    joined = card(drafted[0], "identities")["@graph"][0]
    assert (joined["name"], joined["sameAs"]) == ("HellaSwag", "urn:x:r-task-hellaswag")


@pytest.mark.parametrize(("rival", "ranks"), [(None, [1, 1, 2, 2]), ("Llama 2", [1, 1, 1, 3, 3])])
def test_a_score_and_the_claim_from_its_cell_take_one_place(drafted, tmp_path, rival, ranks):
    catalog = ct.Catalog(tmp_path / "catalog")
    catalog.add(drafted[0].folder)
    if rival:
        # Another system with the same number and source is another result.
        text = json.dumps(
            card(drafted[0], "solution-llama-2-7b") | {"name": rival, "reproduces": []}
        )
        text = text.replace("r-llama-2-7b", "r-rival").replace(': "Llama 2 7B"', f': "{rival}"')
        catalog.add(write(tmp_path / "rival.jsonld", text))
    boards = catalog.leaderboard("Riddles", reported=True)
    (board,) = (each for each in boards if "subset" not in each.setting)
    assert [entry.rank for entry in board.entries] == ranks


def test_the_benchmark_counts_matches_and_planted_values(drafted, tmp_path):
    lines = [
        "table|row|column|value",
        "1|tiny|Riddles|50.5",
        "Table 1|Tiny|Riddles / Puns|40.5",
        "Table 1|Tiny|Hella Swag|30.5",
        "Table 1|LLaMA-2 (7B)|Riddles|61.0",
        "Table 1|LLaMA-2 (7B)|Puns|62",
        "Table 1|Tiny|HellaSwag|77.2",
    ]
    reading = write(tmp_path / "reading.tsv", "\n".join(lines).replace("|", "\t"))
    folder, script = drafted[0].folder, ROOT / "benchmarks/draft_quality.py"
    command = [sys.executable, script, folder, folder.parent / "paper.md", reading]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert ("Precision: 3 of 5" in said, "Recall: 3 of 6" in said) == (True, True)
    assert (said.count("Only in the"), said.count("citation: 11 of 11")) == (5, 2)


def test_a_repositorys_tables_are_cited_by_their_file(tmp_path):
    write(tmp_path / "repo/README.md", PAPER)
    reply = cells("50.5")
    reply["tables"][0]["table"] = "Table 1 of README.md"
    nothing = {"facts": [], "results": []}
    with fake_model(lambda text: reply if "row 1 |" in text else nothing) as (model, _):
        paper = write(tmp_path / "paper.md", "Riddles is hard.")
        done = ct.draft(paper, tmp_path / "out", model, repo=tmp_path / "repo")
    assert (len(done.scores), done.rejected, done.report.conforms) == (4, (), True)
