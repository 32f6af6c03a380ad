import json
import re
import shlex
import subprocess
import sys

import click
import pytest
from commands import commands, parse
from outside import needs_program
from projects import PREDICT, cli, installed, reported, write

import croissant_tasks as ct


@pytest.mark.parametrize("name", list(commands()))
def test_every_command_has_an_example_that_parses(name):
    example = commands()[name].help.partition("Example: ")[2].strip()
    assert name.split()[-1] in example
    parse(re.sub(r'^eval "\$\((.*)\)"$', r"\1", example.partition(" > ")[0]))


def test_an_option_is_explained_and_a_flag_is_one_everywhere():
    kinds = {}
    for name, command in commands().items():
        for option in (p for p in command.params if isinstance(p, click.Option)):
            assert option.help, f"{name} {option.opts}"
            assert kinds.setdefault(option.opts[-1], option.is_flag) == option.is_flag, option.opts


def options_named(flag):
    return [p for command in commands().values() for p in command.params if flag in p.opts]


@pytest.mark.parametrize(
    "flag",
    "--agent --extract --truth --name --system --metric --secret --seed --timeout --model-url "
    "--max-tokens --reply-tokens --key --contract --solution --catalog --split --subtask".split(),
)
def test_an_option_takes_the_same_kind_of_value_everywhere(flag):
    found = options_named(flag)
    assert len(found) > 1
    assert len({(p.make_metavar(click.Context(click.Command(""))), p.envvar) for p in found}) == 1


def test_help_says_which_options_repeat():
    for name, command in commands().items():
        for option in (p for p in command.params if isinstance(p, click.Option)):
            assert option.help.endswith(" Repeatable.") == option.multiple, (name, option.opts)


def test_every_command_that_reports_takes_json():
    takes = {n for n, c in commands().items() if any("--format" in p.opts for p in c.params)}
    groups = {name for name, command in commands().items() if isinstance(command, click.Group)}
    # These serve, print a file for another program, or are the silent steps of a pipeline.
    others = "mcp serve completion explain shapes schema prepare stage score".split()
    assert sorted(n.split()[-1] for n in commands().keys() - takes - groups) == sorted(others)
    assert all("json" in option.type.choices for option in options_named("--format"))


def test_a_new_card_is_reported_as_json(tmp_path):
    path = tmp_path / "e.jsonld"
    report = json.loads(cli("new", "evaluator", "--out", path, "--format", "json").stdout)
    assert report["card"] == json.loads(path.read_text())
    assert (report["path"], report["id"]) == (str(path), "https://example.org/e")


def parsed(line):
    name, *words = line.split()
    return commands()[f"ct {name}"].make_context(name, words).params


@pytest.mark.parametrize(
    ("start", "usual", "other"),
    [
        ("import logs --from", "lm-eval-results", "lm-eval"),
        ("import logs --from", "inspect-log", "inspect"),
        ("replay logs --out o --from", "lm-eval", "lm-eval-results"),
        ("replay logs --out o --from", "inspect", "inspect-log"),
        ("score", "--predictions p.csv", "--outputs p.csv"),
        ("reproduce claim --out o", "--outputs p.csv", "--predictions p.csv"),
        ("run claim --out o", "--outputs p.csv", "--predictions p.csv"),
        ("new contract", "--outputs p.csv", "--predictions p.csv"),
        ("run claim --out o", "--on cwl", "--engine cwl"),
    ],
)
def test_a_word_that_one_command_takes_works_in_its_neighbour(start, usual, other):
    given = parsed(f"{start} {other}")
    assert given == parsed(f"{start} {usual}")
    assert usual.split()[-1] in given.values()


def test_show_draws_by_the_option_that_lineage_draws_by():
    drawn = cli("show", "wine-qda", "--format", "mermaid").stdout
    assert drawn.startswith("flowchart")
    assert drawn == cli("show", "wine-qda", "--graph").stdout


@pytest.mark.parametrize(
    ("word", "meant"),
    [
        ("leaderboard", '"ct catalog leaderboard"'),
        ("add", '"ct cache add" or "ct catalog add"'),
        ("explain", '"ct-shacl explain"'),
        ("help", '"ct --help"'),
    ],
)
def test_a_command_without_its_group_is_pointed_to(word, meant):
    result = cli(word, "mmlu")
    assert result.exit_code == 2 and f"Use {meant}." in result.stderr


def test_an_import_names_the_metrics_that_have_no_unit(tmp_path):
    scores = {"results": {"lambada": {"acc": 0.3, "ppl": 38.1}}, "config": {"model": "m"}}
    file = write(tmp_path / "results.json", scores)
    result = cli("import", file, "--from", "lm-eval", "--out", tmp_path / "cards")
    assert 'Some scores of "ppl" state no unit.' in result.stderr


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ct repro", ["reproduce"]),
        ("ct catalog leaderboard --rep", ["--reported"]),
        ("ct reproduce wine-qda --solution wine-qda-n", ["wine-qda-numpy"]),
        ("ct show longley-o", ["longley-ols", "longley-ols-numpy"]),
        ("ct show --catalog results siz", ["sizes"]),
        ("ct score --metric spear", ["spearman"]),
        ("ct-shacl check --profile fr", ["frozen"]),
        ("ct-shacl explain unknown-t", ["unknown-term"]),
        ("ct show resu", ["default"]),
        ("ct site --out ", ["dirnames"]),
    ],
)
def test_bash_completes(project, tmp_path, typed, offered):
    needs_program("bash")
    if "--catalog" in typed:
        ct.Catalog(tmp_path / "results").add(project.problem)
    (tmp_path / "results").mkdir(exist_ok=True)
    words = typed.split(" ")
    script = f"""
        eval "$(ct completion bash)"
        compopt() {{ echo "$2"; }}
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        $(complete -p {words[0]} | grep -o '_ct[a-z_]*') {words[0]}
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(
        ["bash", "-c", script], cwd=tmp_path, env=installed(), capture_output=True, text=True
    )
    assert done.stdout.strip().splitlines() == offered, done.stderr


def test_checking_loads_no_heavy_library(project):
    program = (
        "import sys, croissant_tasks as ct; ct.check_cards('wine-accuracy'); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"rdflib", "pyshacl", "mlcroissant", "pyld", "numpy", "networkx"}.intersection(
        loaded
    )


def test_adding_a_card_loads_no_scoring_library(tmp_path):
    reported("m", 0.5).save(tmp_path / "card.jsonld")
    program = (
        "import sys, croissant_tasks as ct; ct.Catalog('c').add('card.jsonld'); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert not {"numpy", "pyarrow"}.intersection(loaded.split())


def test_the_main_job_and_its_exit_codes(project):
    assert cli("freeze", project.path).exit_code == 0
    done = cli("reproduce", project.path, "--out", project.out, "--format", "json")
    report = json.loads(done.stdout)
    assert (done.exit_code, report["verdict"], report["score"]) == (0, "reproduced", 0.75)
    assert list(report["axes"]) == [
        "evidence",
        "stages",
        "budget",
        "artifacts",
        "replay",
        "reference",
    ]
    assert all(set(axis) == {"status", "reason"} for axis in report["axes"].values())
    write(project.out / "outputs/predictions.csv", "id,prediction\n7,big\n")
    tampered = cli("verify", project.out)
    assert tampered.exit_code == 1 and "outputs/predictions.csv" in tampered.stdout


def test_check_counts_only_the_files_that_fail(project):
    broken = write(project.folder / "broken.jsonld", "{")
    assert "1 of 3 files failed" in cli("check", broken, project.problem, project.dataset).output


def test_check_reports_its_fixed_keys(tmp_path):
    result = cli("check", write(tmp_path / "c.jsonld", "{"), "--format", "json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["conforms"], report["files"]) == (1, False, 1)
    assert {"path", "line", "column", "severity", "code", "message"} <= set(report["findings"][0])


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("check nowhere.jsonld", 2),
        ("check wine-qda --shapes broken.jsonld", 2),
        ("show broken.jsonld", 1),
        ("fmt broken.jsonld", 1),
        ("freeze broken.jsonld", 1),
        ("run broken.jsonld --out out", 1),
        ("run wine-cultivar --out out", 2),
        ("run wine-qda --out broken.jsonld/out", 2),
        ("verify .", 2),
        ("verify broken.jsonld", 2),
        ("score --metric acuracy --predictions p.csv", 2),
        ("score --metric accuracy --predictions none.csv", 2),
        ("score --metric accuracy --predictions p.csv --truth label", 1),
        ("catalog add wine-qda", 2),
        ("catalog query SELECT{", 1),
        ("catalog leaderboard --catalog nowhere", 2),
    ],
)
def test_bad_input_gets_a_message_and_the_right_status(tmp_path, monkeypatch, arguments, status):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "broken.jsonld", "{")
    write(tmp_path / "p.csv", "id,prediction\n1,2\n")
    result = cli(*arguments.split())
    assert (result.exit_code, result.stdout) == (status, "")
    assert "error" in result.stderr


@pytest.mark.parametrize("command", ["run", "reproduce"])
def test_a_note_on_scoring_is_printed_once(project, command):
    project.program(PREDICT + '    out.write("stray,big\\n")\n')
    done = cli(command, project.frozen(), "--out", project.out)
    assert done.output.count("1 prediction has an id that the truth lacks") == 1
