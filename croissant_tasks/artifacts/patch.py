"""The difference between two trees of code, as git apply reads it."""

from __future__ import annotations

import difflib


def patch(before: dict[str, bytes], after: dict[str, bytes]) -> bytes:
    lines: list[bytes] = []
    for name in sorted(before.keys() | after.keys()):
        old, new = before.get(name, b""), after.get(name, b"")
        sides = [
            f"{side}/{name}".encode() if name in files else b"/dev/null"
            for side, files in (("a", before), ("b", after))
        ]
        if old != new and b"\0" in old + new:
            lines.append(b"Binary files %s and %s differ\n" % tuple(sides))
        else:
            diff = difflib.diff_bytes(
                difflib.unified_diff, old.splitlines(True), new.splitlines(True), sides[0], sides[1]
            )
            lines += [
                line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
                for line in diff
            ]
    return b"".join(lines)
