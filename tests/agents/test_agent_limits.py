"""The limits of docs/limits.md on papers, attempts and audits. Slow ones are lowered first."""

import gzip
import os
import tarfile
from types import SimpleNamespace

import pytest
from fpdf import FPDF
from projects import write

import croissant_tasks as ct
from croissant_tasks.agents.audit.evidence import AuditCase
from croissant_tasks.agents.draft.paper import content, read_paper
from croissant_tasks.agents.draft.paper.latex import macros, source
from croissant_tasks.agents.draft.paper.pdf import read as pdf


def test_a_paper_that_is_too_large_or_too_long_is_refused(tmp_path):
    os.truncate(write(tmp_path / "p.pdf", ""), 100 * 2**20 + 1)
    with pytest.raises(ct.InputError, match="larger than 100 MiB"):
        read_paper(tmp_path / "p.pdf")
    # Each of these takes two bytes, so a reader that counted bytes would cut the file short.
    for name in ("p.md", "p.tex"):
        with pytest.raises(ct.InputError, match="more than 3,000,000 characters"):
            read_paper(write(tmp_path / name, "é" * 3_000_001))


def test_a_pdf_with_too_many_pages_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(pdf, "MAX_PAGES", 2)
    document = FPDF()
    for _ in range(3):
        document.add_page()
    document.output(tmp_path / "p.pdf")
    with pytest.raises(ct.InputError, match="more than 2 pages"):
        read_paper(tmp_path / "p.pdf")


def table(columns):
    return "|".join(["a"] * columns) + "\n" + "|-" * columns + "\n" + "|1.5" * columns + "\n\n"


def test_tables_that_are_too_wide_or_too_many_are_prose(tmp_path, monkeypatch):
    assert len(read_paper(write(tmp_path / "p.md", table(200) + table(201))).tables) == 1
    monkeypatch.setattr(content, "MAX_CELLS", 10)
    paper = read_paper(write(tmp_path / "p.md", table(2) * 3))
    assert (len(paper.tables), "1.5 | 1.5" in [line.text for line in paper.lines]) == (2, True)


def test_latex_that_unpacks_or_expands_too_far_is_refused(tmp_path, monkeypatch):
    with tarfile.open(tmp_path / "p.tar", "w") as archive:
        for number in range(2001):
            archive.addfile(tarfile.TarInfo(f"{number}.tex"))
    with pytest.raises(ct.InputError, match="more than 2,000 files"):
        read_paper(tmp_path / "p.tar")
    monkeypatch.setattr(source, "MAX_BYTES", 2**20)
    (tmp_path / "p.gz").write_bytes(gzip.compress(bytes(2**20 + 1)))
    with pytest.raises(ct.InputError, match="larger than 1 MiB when unpacked"):
        read_paper(tmp_path / "p.gz")
    monkeypatch.setattr(macros, "MAX_EXPANSIONS", 10)
    with pytest.raises(ct.InputError, match="more than 10 times"):
        read_paper(write(tmp_path / "p.tex", r"\def\a{x}" + r"\a" * 11))


def test_too_many_attempts_are_refused(tmp_path):
    with pytest.raises(ct.CroissantTasksError, match="1 to 1,000 attempts"):
        ct.implement("wine-qda", tmp_path, attempts=1001)


def test_too_large_a_delivery_is_not_taken(project, tmp_path, monkeypatch):
    monkeypatch.setattr("croissant_tasks.agents.implement.attempt._MAX_DELIVERED", 2**20)
    ct.implement(project.frozen(), tmp_path / "out")
    os.truncate(write(tmp_path / "out/attempt-1/workspace/method/weights.bin", ""), 2**20)
    (made,) = ct.implement(project.path, tmp_path / "out", collect="me").attempts
    assert (made.outcome, "more than 1 MiB" in made.reason) == ("blocked", True)


def test_an_auditor_reads_the_start_of_the_first_programs_and_the_end_of_a_log(tmp_path):
    files = [f"code/{number}.py" for number in range(501)] + ["logs/predict.log"]
    for name in files:
        write(tmp_path / name, "")
    for name in (files[0], files[-1]):
        write(tmp_path / name, "first\n" + "x" * 2**20 + "\nlast")
    case = AuditCase(SimpleNamespace(folder=tmp_path, files=files, stages=()), None, None, "")
    assert (len(case.programs), len(case.programs[files[0]])) == (500, 2**20)
    assert case.logs[files[-1]].split("\n")[::2] == ["", "last"]
