"""The fields' own files give the numbers of the fields' own scorers, for any selection of records."""

import copy
import gzip
import json
import random
import sys

import jiwer
import numpy as np
import pytest
import pytrec_eval
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from outside import SHARED, needs, needs_shared
from projects import write
from pycocotools import mask as masks
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from seqeval import metrics as seqeval
from seqeval import scheme as schemes

import croissant_tasks as ct
from croissant_tasks.cards.metrics import find_metric
from croissant_tasks.scoring.join import join
from croissant_tasks.scoring.metrics import BUILT_IN
from croissant_tasks.tables.reader import from_records
from croissant_tasks.tables.standards import DEFAULT_PARAMETERS, read_standard


def scorer(name, predictions, truth, **parameters):
    metric, implied = find_metric(name)
    evaluator = ct.Evaluator(name, "truth", id_field="id" if truth and truth.find("id") else None)
    rows = join(evaluator, predictions, truth).rows
    score = BUILT_IN[metric.id](rows, **dict(implied), **parameters)
    return lambda at=None: score(np.arange(len(rows.ids)) if at is None else np.array(at))


def listed(name, truth, predicted, **parameters):
    rows = [{"truth": t, "prediction": p} for t, p in zip(truth, predicted, strict=True)]
    return scorer(name, from_records(rows, "rows", str), None, **parameters)


@pytest.fixture
def read(tmp_path):
    def table(form, content, role, **options):
        path = tmp_path / role
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return read_standard(form, [path], role, **options)

    return table


TREC_NAMES = {
    "map": "map",
    "map@5": "map_cut_5",
    "mrr": "recip_rank",
    "precision@10": "P_10",
    "recall@100": "recall_100",
    "ndcg@10": "ndcg_cut_10",
}


@needs_shared
@pytest.mark.parametrize("name", TREC_NAMES)
def test_trec_evals_own_files_give_its_values_for_each_query(name):
    folder = SHARED / "published/trec"
    lines = map(str.split, (folder / "out.test.aq").read_text().splitlines())
    expected = {query: value for measure, query, value in lines if measure == TREC_NAMES[name]}
    truth = read_standard("trec", [folder / "qrels.test"], "truth")
    score = scorer(name, read_standard("trec", [folder / "results.test"], "prediction"), truth)
    found = {query: f"{score([row]):.4f}" for row, query in enumerate(truth.column("id").values)}
    assert found | {"all": f"{score():.4f}"} == expected


@pytest.mark.parametrize("level", [1, 2])
def test_runs_with_ties_score_as_in_pytrec_eval(read, level):
    dice, documents = random.Random(level), [*map(str, range(12)), "1.0", "01", "a/b", "é", "Z"]

    def draw(values):
        return {
            f"q{n}": {d: dice.choice(values) for d in dice.sample(documents, dice.randint(1, 14))}
            for n in range(40)
        }

    qrels, run = draw([-1, 0, 0, 1, 2, 3]), draw([-2.5, 0.0, 1.0, 1 + 1e-9, 1.001, 1e30])
    judged = [f"{q} 0 {d} {n}\n" for q in qrels for d, n in qrels[q].items()]
    ranked = [f"{q}\tQ0  {d} 1 {n} name\r\n" for q in run for d, n in run[q].items()]
    dice.shuffle(ranked)
    tables = read("trec", "".join(ranked), "prediction"), read("trec", "".join(judged), "truth")
    expected = pytrec_eval.RelevanceEvaluator(qrels, set(TREC_NAMES.values()), level).evaluate(run)
    for name, theirs in TREC_NAMES.items():
        score = scorer(name, *tables, **({} if "ndcg" in name else {"min_grade": level}))
        found = [score([row]) for row in range(len(qrels))]
        assert found == pytest.approx([expected[query][theirs] for query in qrels])


def test_beirs_qrels_and_runs_are_read(read):
    qrels = '\ufeffquery-id\tcorpus-id\tscore\r\n1\t"""Heroes"" (album)"\t2\r\n\r\n1\tb\t0\r\n'
    assert read("trec", qrels, "truth").column("truth").values == [{'"Heroes" (album)': 2, "b": 0}]
    run = read("trec", {"1": {"a": 1, "c": 0.5, "b": 1.0}}, "prediction")
    assert run.column("prediction").values == [["b", "a", "c"]]


TEXTS = st.lists(st.sampled_from(["the", "The", "cat", "sat", "é", ",", "NaN", "\u2028"])).map(
    " ".join
)


@given(st.lists(st.tuples(TEXTS, TEXTS, TEXTS), min_size=1, max_size=4), st.data())
def test_lines_score_as_in_sacrebleu_and_jiwer(tmp_path_factory, rows, data):
    rows = [("the cat sat", "a cat sat", "the cat"), *rows]
    paths = [tmp_path_factory.getbasetemp() / name for name in ("hyp.de", "a.de", "b.de.gz")]
    for path, lines in zip(paths, zip(*rows, strict=True), strict=True):
        raw = "".join(f"{line}\r\n" for line in lines).encode("utf-8-sig")
        path.write_bytes(gzip.compress(raw) if path.suffix == ".gz" else raw)
    given = read_standard("lines", paths[:1], "prediction").column("prediction").values
    one, both = (read_standard("lines", paths[1:n], "truth").column("truth").values for n in (2, 3))
    at = [0, *data.draw(st.lists(st.integers(0, len(rows) - 1), max_size=4))]
    texts, *references = map(list, zip(*(rows[row] for row in at), strict=True))
    for name, metric in {
        "bleu": sacrebleu.BLEU(),
        "chrf": sacrebleu.CHRF(),
        "chrF++": sacrebleu.CHRF(word_order=2),
        "ter": sacrebleu.TER(),
    }.items():
        for truth, streams in ((one, references[:1]), (both, references)):
            expected = metric.corpus_score(texts, streams).score / 100
            assert listed(name, truth, given)(at) == pytest.approx(expected)
    assert listed("wer", one, given)(at) == pytest.approx(jiwer.wer(references[0], texts))
    assert listed("cer", one, given)(at) == pytest.approx(jiwer.cer(references[0], texts))


@pytest.mark.parametrize(
    ("tokenize", "truth", "predicted", "wrong"),
    [
        ("zh", "我今天很想喝茶", "我今天很想喝水", 1 / 7),
        ("ja-mecab", "私は学校に行きます", "私は病院に行きます", 1 / 6),
        ("ko-mecab", "나는 학교에 간다", "나는 병원에 간다", 1 / 5),
    ],
)
def test_words_are_found_by_each_languages_tokenizer(tokenize, truth, predicted, wrong):
    try:
        bleu = sacrebleu.BLEU(tokenize=tokenize).corpus_score([predicted], [[truth]]).score / 100
    except RuntimeError:
        needs(False, "the ja and ko extras")
    expected = {"bleu": bleu, "wer": wrong, "token_f1": 1 - wrong, "rouge1": 1 - wrong}
    found = {name: listed(name, [truth], [predicted], tokenize=tokenize)() for name in expected}
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("name", ["wer", "ter"])
def test_a_script_without_spaces_needs_a_declared_tokenizer(name):
    with pytest.raises(ct.ScoringError, match="cannot find its words"):
        listed(name, ["ฉันชอบกินข้าว"], ["ฉันชอบกินน้ำ"])


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.setattr("sacrebleu.tokenizers.tokenizer_ja_mecab.MeCab", None)
    with pytest.raises(ct.CroissantTasksError, match='"ja" extra'):
        listed("bleu", ["a"], ["a"], tokenize="ja-mecab")
    monkeypatch.setitem(sys.modules, "pycocotools.coco", None)
    with pytest.raises(ct.CroissantTasksError, match='"coco" extra'):
        listed("coco_map", [[]], [[]])


@pytest.mark.parametrize(
    ("is_second", "answers", "predicted", "exact", "f1"),
    [
        (False, ["The Broncos", "Denver Broncos"], "broncos!", 1, 1),
        (False, ["red big ball"], "a red ball", 0, 4 / 5),
        (False, ["4"], "4.0", 0, 0),
        (False, ["1", "1"], "[1]", 1, 1),
        (False, ["None"], "none", 1, 1),
        (False, ["x", "."], "", 1, 0),
        (True, ["x", "."], "", 0, 0),
        (True, [], "", 1, 1),
        (True, [], "the", 1, 1),
        (True, [], "None", 0, 0),
        (True, [], None, 0, 0),
    ],
)
def test_squad_is_scored_by_its_scripts_rules(read, is_second, answers, predicted, exact, f1):
    questions = [
        {"id": name, "answers": [{"text": text, "answer_start": 0} for text in texts]}
        for name, texts in (("q", answers), ("other", [] if is_second else ["y"]))
    ]
    truth = read("squad", {"data": [{"paragraphs": [{"qas": questions}]}]}, "truth")
    entries = [{"id": "q", "prediction_text": predicted}, {"id": "other", "prediction_text": "z"}]
    for form in ({"q": predicted}, entries, "\n".join(map(json.dumps, entries))):
        table = read("squad", form, "prediction")
        found = [
            scorer(n, table, truth, **own)([0]) for n, own in DEFAULT_PARAMETERS["squad"].items()
        ]
        assert found == pytest.approx([exact, f1])


@given(st.sampled_from([None, "IOB2", "IOBES", "BILOU"]), st.data())
def test_spans_are_counted_as_in_seqeval(scheme, data):
    marks = {"IOB2": "BI", "BILOU": "BILU"}.get(scheme, "BIES")
    tag = st.sampled_from(["O", *(f"{mark}-{kind}" for mark in marks for kind in ("A", "B-c"))])
    pair = st.tuples(tag, tag) | tag.map(lambda same: (same, same))
    sentences = data.draw(st.lists(st.lists(pair, min_size=1), min_size=1, max_size=5))
    at = data.draw(st.lists(st.integers(0, len(sentences) - 1), min_size=1))
    sides = [[[pair[side] for pair in sentence] for sentence in sentences] for side in (0, 1)]
    strict = {"mode": "strict", "scheme": getattr(schemes, scheme)} if scheme else {}
    chosen = [[side[row] for row in at] for side in sides]
    is_scored = seqeval.f1_score(*chosen, zero_division=0, **strict) > 0
    for average in ("micro", "macro", "weighted"):
        expected = is_scored and seqeval.f1_score(
            *chosen, average=average, zero_division=0, **strict
        )
        found = listed("span_f1", *sides, average=average, scheme=scheme)(at)
        assert found == pytest.approx(float(expected))


def test_conll_files_are_read_apart_or_as_one(read):
    gold = "-DOCSTART- -X- -X- O\n\nEU NNP B-NP B-ORG\n# # I-NP O\n \n\n1\u00a00 CD B-NP B-LOC"
    both = "-DOCSTART- O O\r\nEU B-ORG B-ORG\r\n# O B-LOC\r\n\r\n# id = 2\r\n10 B-LOC O\r\n\r\n"
    tags = [["B-ORG", "O"], ["B-LOC"]]
    assert read("conll", gold, "truth").column("truth").values == tags
    assert read("conll", both, "truth").column("truth").values == tags
    predicted = read("conll", both, "prediction").column("prediction").values
    assert predicted == [["B-ORG", "B-LOC"], ["O"]]
    alone = read("conll", "EU B-ORG B-org", "truth", holds_both=True)
    assert alone.column("truth").values == [["B-ORG"]]
    with pytest.raises(ct.ScoringError, match="line 1 must end in the true tag and then"):
        read("conll", "EU B-ORG", "truth", holds_both=True)


def coco_files(kind, first_id=1):
    """Crowds, tied scores, images with nothing in them, and ids that are out of order."""
    dice, annotations, results = random.Random(7), [], []

    def shapes(x, y, w, h):
        points = [n for i in range(17) for n in (x + w * i / 17, y + h * (i % 3) / 3, 2)]
        polygon = [[x, y, x + w, y, x + w, y + h, x, y + h / 2]]
        return {"bbox": [x, y, w, h], "segmentation": polygon, "keypoints": points}

    images = [{"id": n, "width": 260, "height": 250} for n in dice.sample(range(200), 14)]
    for image in images:
        for _ in range(dice.randint(0, 5)):
            box = [dice.randint(10, 120) for _ in range(4)]
            where = {"image_id": image["id"], "category_id": dice.choice([1, 2, 17])}
            facts = {"id": first_id + len(annotations), "area": box[2] * box[3] * 0.7}
            facts |= {"iscrowd": int(dice.random() < 0.15), "num_keypoints": 17}
            annotations.append(where | facts | shapes(*box))
            for _ in range(dice.randint(0, 3)):
                found = shapes(*(n + dice.uniform(-5, 5) for n in box))
                mask = masks.frPyObjects(found["segmentation"], 250, 260)[0]
                found["segmentation"] = mask | {"counts": mask["counts"].decode()}
                key = "segmentation" if kind == "segm" else kind
                results.append(where | {key: found[key], "score": round(dice.random(), 1)})
                results[-1]["category_id"] = dice.choice([where["category_id"]] * 6 + [2, 5, 99])
    categories = [{"id": n} for n in (1, 2, 5, 17)]
    return {
        "info": {},
        "images": images,
        "annotations": annotations,
        "categories": categories,
    }, results


def pycocotools_values(dataset, results, kind):
    truth = COCO()
    truth.dataset = copy.deepcopy(dataset)
    truth.createIndex()
    evaluation = COCOeval(truth, truth.loadRes(copy.deepcopy(results)), kind)
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return list(evaluation.stats)


@pytest.mark.parametrize(
    ("kind", "first_id"), [("bbox", 1), ("bbox", 0), ("segm", 1), ("keypoints", 1)]
)
def test_detections_score_as_in_pycocotools(read, capsys, kind, first_id):
    dataset, results = coco_files(kind, first_id)
    tables = read("coco", results, "prediction"), read("coco", dataset, "truth")
    areas = [{"area": area} for area in ("small", "medium", "large")][kind == "keypoints" :]
    settings = [{}, {"threshold": 0.5}, {"threshold": 0.75}, *areas]
    found = [scorer("coco_map", *tables, iou_type=kind, **own)() for own in settings]
    assert not capsys.readouterr().out and 0 < found[0] < 1
    expected = pycocotools_values(dataset, results, kind)[: len(found)]
    assert list(np.nan_to_num(found, nan=-1)) == pytest.approx(expected, abs=1e-12)


def test_an_image_that_is_drawn_twice_counts_twice(read):
    dataset, results = coco_files("bbox")
    results = [entry | {"score": entry["score"] + n / 1e4} for n, entry in enumerate(results)]
    truth, at = read("coco", dataset, "truth"), [0, 0, 0, 2, 3, 3, 5, 8, 9, 9, 13]
    ids = [truth.column("id")[row] for row in at]

    def drawn(entries):
        found = [
            e | {"image_id": n} for n, id in enumerate(ids) for e in entries if e["image_id"] == id
        ]
        return [entry | {"id": number} for number, entry in enumerate(found, 1)]

    copied = {
        "images": [{"id": n} for n in range(len(at))],
        "annotations": drawn(dataset["annotations"]),
    }
    expected = pycocotools_values(dataset | copied, drawn(results), "bbox")[0]
    assert scorer("coco_map", read("coco", results, "prediction"), truth)(at) == pytest.approx(
        expected
    )
    assert scorer("coco_map", read("coco", [], "prediction"), truth)() == 0


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"score": "high"}, '"score"'),
        ({"bbox": [1, 2, 3]}, "four numbers"),
        ({"segmentation": {"size": [250, 260], "counts": "0n1"}}, "mask"),
        ({"segmentation": {"size": [9, 9], "counts": "a2"}}, "mask"),
    ],
)
def test_a_malformed_detection_is_refused_with_its_image(read, change, words):
    dataset, results = coco_files("segm")
    results[0] |= change
    tables = read("coco", results, "prediction"), read("coco", dataset, "truth")
    with pytest.raises(ct.ScoringError, match=f"image {results[0]['image_id']}: .*{words}"):
        scorer("coco_map", *tables, iou_type="segm")


@pytest.mark.parametrize(
    ("form", "role", "content", "words"),
    [
        ("lines", "truth", "", "empty"),
        ("lines", "truth", "a\rb\r", "bare CR"),
        ("lines", "truth", "a\0b\0", "UTF-8"),
        ("trec", "truth", "1 Q0 a 1 2.5 name", "line 1 has 6 fields.*swapped"),
        ("trec", "truth", "# note\n1 0 a 0.5", "line 2: the grade must be a whole number"),
        ("trec", "truth", "1 0 a 1\n1 0 a 0", "line 2: .* already has the document"),
        ("trec", "prediction", "1 Q0 a 1 2 x\n1 Q0 a 2 2 x", "line 2: .* already has"),
        ("trec", "prediction", "1 Q0 a 1 nan x", "line 1: the score must be a number"),
        ("trec", "truth", "query-id\tcorpus-id\tscore\nTotal\t\t3", "line 2 must have three"),
        ("trec", "prediction", "1 Q0 a 1 2 x\r1 Q0 b", "line 2 has 3 fields"),
        ("squad", "truth", {"q": "answer"}, '"data"'),
        (
            "squad",
            "truth",
            {"data": [{"paragraphs": [{"qas": [{"id": "q"}]}]}]},
            '"q" needs "answers"',
        ),
        ("squad", "prediction", {"data": []}, "swapped"),
        ("squad", "prediction", {"q": 0.5}, "must be one text"),
        ("squad", "prediction", '{"q": "a", "q": "b"}', "given twice"),
        ("conll", "prediction", "a O O\nb O", "line 2 has 2 columns, and line 1 has 3"),
        ("coco", "truth", [], "swapped"),
        ("coco", "prediction", [{"image_id": 1}], 'entry 1 .* "category_id"'),
        ("coco", "prediction", '[{"image_id": 1', "line 1"),
    ],
)
def test_a_malformed_file_is_refused_with_its_place(read, form, role, content, words):
    with pytest.raises(ct.ScoringError, match=f"{role}: .*{words}"):
        read(form, content, role)


@pytest.mark.parametrize(
    ("name", "truth", "predicted", "words"),
    [
        ("span_f1", ["O", "O"], ["O"], "1 tag, where the truth has 2"),
        ("span_f1", ["PER"], ["PER"], '"PER" is not a tag'),
        ("wer", ["a", "b"], "a", "one reference"),
        ("map", {"annotations": []}, [], "use coco_map"),
    ],
)
def test_values_that_a_metric_cannot_take_are_refused(name, truth, predicted, words):
    with pytest.raises(ct.ScoringError, match=words):
        listed(name, [truth], [predicted])


def test_a_users_plugin_keeps_a_name_that_is_now_built_in(tmp_path, monkeypatch):
    write(tmp_path / "lab_rates.py", "def rate(truth, predictions): return 12.5")
    write(tmp_path / "lab-2.0.dist-info/METADATA", "Name: lab\nVersion: 2.0\n")
    entry = "[croissant_tasks.metrics]\nWord_Error_Rate = lab_rates:rate\n"
    write(tmp_path / "lab-2.0.dist-info/entry_points.txt", entry)
    monkeypatch.syspath_prepend(tmp_path)
    rows = write(tmp_path / "rows.csv", "truth,prediction\na,a\n")
    assert ct.score(ct.Evaluator("Word_Error_Rate", "truth", version="2.0"), rows).value == 12.5
