"""The checker beside rdflib + pyshacl, on the same shapes and cards."""

import sys
import tempfile
import time
from pathlib import Path

import pyoxigraph
import pyshacl
import rdflib
from cards import write_cards
from measuring import machine, measure, medians

import croissant_tasks as ct

PEER = """
import sys, pyshacl, rdflib
pyshacl.validate(rdflib.Graph().parse(sys.argv[1]), shacl_graph=rdflib.Graph().parse(sys.argv[2]))
"""
CHECK = [Path(sys.executable).with_name("ct-shacl"), "check"]


def per_card(work, paths):
    started = time.perf_counter()
    work(paths)
    return (time.perf_counter() - started) / len(paths) * 1000


def main(folder):
    paths = write_cards(folder / "thousand", 1_000)
    size = sum(path.stat().st_size for path in paths) / len(paths)
    print(f"{machine()}; cards of {size / 1000:.1f} kB")
    # The peer gets the core shapes alone. We also run the complete ones, for the summary.
    (folder / "core.ttl").write_text(ct.profile_shapes("core"))
    shapes = rdflib.Graph().parse(folder / "core.ttl")

    def bare(paths):
        for path in paths:
            list(pyoxigraph.parse(path=path, format=pyoxigraph.RdfFormat.JSON_LD))

    def peer(paths):
        for path in paths:
            pyshacl.validate(rdflib.Graph().parse(path), shacl_graph=shapes)

    ours = per_card(lambda paths: ct.check_cards(paths, jobs=1), paths)
    parsing, theirs = per_card(bare, paths), per_card(peer, paths)
    print(
        f"1,000 cards, one core: {ours:.2f} ms a card; peer {theirs:.1f} ms ({theirs / ours:.0f}x)"
    )
    print(f"bare parsing: {parsing:.2f} ms a card; we take {ours / parsing:.1f}x that")

    ours, theirs = medians(
        [*CHECK, paths[1]], [sys.executable, "-c", PEER, paths[1], folder / "core.ttl"], runs=15
    )
    print(
        f"cold start: {ours * 1000:.0f} ms; peer {theirs * 1000:.0f} ms ({ours / theirs:.2f} of it)"
    )

    write_cards(folder / "ten-thousand", 10_000)
    for name, jobs in (("thousand", []), ("ten-thousand", []), ("ten-thousand", ["--jobs", 1])):
        seconds, memory = measure(*CHECK, folder / name, *jobs)
        print(f"{name}, {'one core' if jobs else 'all cores'}: {seconds:.1f} s, {memory:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
