"""Times `ct replay` on large Inspect logs, beside a process that only reads them with `json`.

    python benchmarks/inspect_speed.py [MEGABYTES [SHAPE...]]

The target: a log of 2,000 MB replays in under 1 GB of memory, within three times the reading time.
`json` reads one sample at a time, which is quicker than loading the file whole. Each shape is written
as JSON and as an .eval file. MEGABYTES is the size of the samples before they are packed.
"""

import json
import random
import sys
import tempfile
import zipfile
import zlib
from pathlib import Path

import pyarrow as pa
from measuring import machine, measure

READ_JSON = """import json, sys
for line in open(sys.argv[1], encoding="utf-8"):
    if line.startswith('{"id"'): json.loads(line.rstrip(",\\n"))"""
READ_EVAL = """import json, sys, zipfile, pyarrow as pa
file = open(sys.argv[1], "rb")
for entry in zipfile.ZipFile(sys.argv[1]).infolist():
    file.seek(entry.header_offset + 30 + len(entry.filename))
    json.loads(pa.decompress(file.read(entry.compress_size), entry.file_size, "zstd", asbytes=True))"""
ZSTANDARD = 93
WORDS = "the of a to is so we each “cost” 12 3.5 apples.\n total then per hour left".split(" ")
# The scorer, its options, the length of a response, and the number of epochs.
SHAPES = {
    "choice": ("choice", {}, 400, 1),
    "short": ("match", {"numeric": True}, 400, 1),
    "reasoning": ("match", {"numeric": True}, 20_000, 4),
}
draw = random.Random(0)
PROSE = " ".join(draw.choices(WORDS, k=100_000))


def prose(length):
    start = draw.randrange(len(PROSE) - length)
    return PROSE[start : start + length]


def event(kind, **fields):
    ids = {"uuid": f"{draw.getrandbits(88):x}", "span_id": f"{draw.getrandbits(88):x}"}
    times = {"timestamp": "2026-01-01T00:00:00.000000+00:00", "working_start": draw.random()}
    return ids | times | {"event": kind, **fields}


def span(name, *events):
    return [event("span_begin", id=name, type="solver", name=name), *events, event("span_end")]


def sample(number, epoch, scorer, length):
    """With the copies of the prompt and the response that Inspect writes."""
    target, wrong = ("A", "B") if scorer == "choice" else (str(number), str(number + 1))
    answer = target if draw.random() < 0.6 else wrong
    question, text = f"{number}. {PROSE[:250]}", f"{prose(length)}\nANSWER: {answer}"
    asked = {"id": "q", "content": prose(2000) + question, "source": "input", "role": "user"}
    reply = {"id": "a", "content": text, "source": "generate", "role": "assistant"}
    usage = {"input_tokens": 600, "output_tokens": length // 4, "total_tokens": 600 + length // 4}
    output = {"model": "stand-in", "choices": [{"message": reply, "stop_reason": "stop"}]}
    output |= {"completion": text, "usage": usage}
    short = reply | {"content": "attachment://a"}
    condensed = output | {"choices": [{"message": short, "stop_reason": "stop"}]}
    shown = answer if scorer == "choice" else f"{int(answer):.5g}"
    score = {"value": "IC"[answer == target], "answer": shown, "explanation": text, "history": []}
    record = {"id": number, "input": question, "target": target}
    record |= {"choices": list("wxyz")} if scorer == "choice" else {}
    changes = [{"op": "add", "path": "/messages/1", "value": short}]
    changes += [{"op": "add", "path": f"/output/{k}", "value": v} for k, v in usage.items()]
    events = [
        *span("init", event("sample_init", sample=record, state={"messages": [], "tools": []})),
        *span("generate", event("model", output=condensed), event("state", changes=changes)),
        *span(scorer, event("score", score=score, target=target, scorer=scorer)),
    ]
    record = {"id": number, "epoch": epoch} | record
    record |= {"messages": [asked, reply], "output": output, "scores": {scorer: score}}
    return record | {"events": events, "attachments": {"a": text, "q": asked["content"]}}


def log_of(shape, size):
    """The header, and a function that gives the samples."""
    scorer, options, length, epochs = SHAPES[shape]
    count = size // len(json.dumps(sample(1, 1, scorer, length), ensure_ascii=False).encode())
    count -= count % epochs

    def samples():
        draw.seed(1)
        return (sample(n // epochs, n % epochs + 1, scorer, length) for n in range(count))

    accuracy = sum(each["scores"][scorer]["value"] == "C" for each in samples()) / count
    score = {"name": scorer, "scorer": scorer, "params": options}
    score["metrics"] = {"accuracy": {"name": "accuracy", "value": accuracy}}
    run = {"task": shape, "model": "stand-in", "config": {"epochs": epochs}}
    header = {
        "status": "success",
        "eval": run | {"dataset": {"sample_ids": list(range(count // epochs))}},
        "plan": {"steps": [{"solver": "multiple_choice" if scorer == "choice" else "generate"}]},
        "results": {"total_samples": count, "scores": [score]},
    }
    return header, samples


def write_json(path, header, samples):
    with path.open("w", encoding="utf-8") as file:
        file.write(json.dumps(header)[:-1] + ', "samples": [')
        for number, each in enumerate(samples):
            file.write((",\n" if number else "\n") + json.dumps(each, ensure_ascii=False))
        file.write("\n]}")


def write_eval(path, header, samples):
    """Inspect packs each entry with Zstandard, which zipfile cannot do before Python 3.14."""

    def add(name, value):
        data, entry = json.dumps(value, ensure_ascii=False).encode(), zipfile.ZipInfo(name)
        archive.writestr(entry, pa.Codec("zstd", 3).compress(data, asbytes=True))
        # Readers go by the zip's directory, which is written last.
        entry.compress_type, entry.file_size, entry.CRC = ZSTANDARD, len(data), zlib.crc32(data)

    with zipfile.ZipFile(path, "w") as archive:
        for each in samples:
            add(f"samples/{each['id']}_epoch_{each['epoch']}.json", each)
        add("header.json", header)


FORMS = {"log.json": (write_json, READ_JSON), "log.eval": (write_eval, READ_EVAL)}


def main(megabytes=2000, *shapes):
    print(machine())
    for shape in shapes or SHAPES:
        header, samples = log_of(shape, int(megabytes) * 10**6)
        for name, (write, read) in FORMS.items():
            with tempfile.TemporaryDirectory() as scratch:
                write(log := Path(scratch, name), header, samples())
                reading, _ = measure(sys.executable, "-c", read, log)
                command = sys.executable, "-m", "croissant_tasks", "replay", log
                seconds, peak = measure(*command, "--out", f"{scratch}/out")
                print(
                    f"{shape:<10} {name} {log.stat().st_size / 1e6:,.0f} MB, "
                    f"{header['results']['total_samples']:,} samples: json {reading:.1f} s, "
                    f"ct replay {seconds:.1f} s ({seconds / reading:.1f} times), {peak:.0f} MB"
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
