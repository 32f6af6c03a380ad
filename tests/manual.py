"""Reads the manual's pages, runs their commands, and compares what they show with what is printed.

docs/architecture.md, under "The manual", gives the conventions that a page keeps to.
"""

import re
import subprocess
from pathlib import Path

from outside import ROOT
from projects import installed

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.S | re.M)
_SAMPLE_ENDS = "(the page shows a sample here)"


def commands_and_samples(page: Path) -> tuple[str, list[str]]:
    """A page as one script, which prints a mark at each sample of output, and those samples."""
    blocks = _BLOCK.findall(page.read_text())
    script, samples = "", []
    for (language, content), (following, _) in zip(blocks, [*blocks[1:], ("", "")], strict=False):
        if language == "sh":
            script += content
        elif (language, following) == ("python", "text"):
            script += f"python -u - <<'PYTHON'\n{content}PYTHON\n"
        elif language == "text":
            script += f"echo '{_SAMPLE_ENDS}'\n"
            samples.append(content)
    return script, samples


def shows(sample: str, printed: str) -> bool:
    """Whether the sample is an unbroken part of what was printed, but for its "…"."""
    pattern = "".join(
        r"(?:.*\n)*?" if line.strip() == "…" else ".*".join(map(re.escape, line.split("…"))) + r"\n"
        for line in sample.splitlines()
    )
    return re.search(f"^{pattern}", printed, re.M) is not None


def follow(page: Path, folder: Path, before: str = "") -> None:
    """Runs the shell code `before` and then the page, and fails if a sample was not printed."""
    script, samples = commands_and_samples(page)
    done = subprocess.run(
        ["bash", "-ec", f"{before}\n{script}"],
        cwd=folder,
        env=installed(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout
    stale = [
        f"{page.name} shows:\n{sample}\nbut its commands print:\n{printed}"
        for sample, printed in zip(samples, done.stdout.split(f"{_SAMPLE_ENDS}\n"), strict=False)
        if not shows(sample, printed)
    ]
    assert not stale, "\n".join(stale)


def prose(page: Path) -> str:
    return _BLOCK.sub("", page.read_text())


def anchors(page: Path) -> set[str]:
    """The anchors that GitHub gives a page's headings. A repeated one gets a number."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    names = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {
        f"{name}-{earlier}" if (earlier := names[:place].count(name)) else name
        for place, name in enumerate(names)
    }


def links(page: Path) -> list[tuple[Path, str]]:
    """The file and the anchor of each link that stays in the repository."""
    targets = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in targets]
