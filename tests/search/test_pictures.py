"""Drawings, reports and TensorBoard."""

import base64
import html.parser
import json
import re
from pathlib import Path
from statistics import fmean, stdev
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import wann
from tests.builders import random_network
from tests.search.runs import contents, results

BRIEF = "--workers=0", "--generations=2", "--set=evolution.population_size=4"
AWKWARD_NAMES = ["<script>alert(1)</script>", "=1+1", r"$\frac{1}$ & more"]


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.sources = set(), [], []
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text.strip())

    @property
    def drawn_texts(self):
        pictures = [source for source in self.sources if source.startswith("data:image/svg")]
        return [text for p in pictures for text in texts_in(base64.b64decode(p.split(",")[1]))]


def texts_in(svg):
    elements = list(ElementTree.fromstring(svg).iter())
    assert not any(element.tag.endswith("script") for element in elements)
    return [element.text for element in elements if element.tag.endswith("}text")]


def test_users_names_stay_text(cli):
    labels = np.arange(90) % 3
    frame = pd.DataFrame(np.eye(3)[labels], columns=AWKWARD_NAMES)
    frame.assign(label=np.array(AWKWARD_NAMES)[labels]).to_csv("odd.csv", index=False)
    cli("search", "--data=odd.csv", "--out=run", *BRIEF)
    cli("draw", "run/champion.json", "--out=net.svg")
    cli("report", "run")
    page = Page("run/report.html")
    for texts in (page.texts, page.drawn_texts, texts_in(Path("net.svg").read_bytes())):
        assert set(AWKWARD_NAMES) <= set(texts)
    assert "script" not in page.tags
    assert all(source.startswith("data:") for source in page.sources)
    written = cli("predict", "run/champion.json", "odd.csv", "--keep==1+1").out
    assert written.startswith("'=1+1,prediction") and not re.search(r"(^|,)=", written, re.M)


def test_an_image_classifier_is_drawn_as_png(cli):
    random_network(0).save("net.json")
    cli("draw", "net.json", "--data=digits", "--out=net.png")
    assert Path("net.png").read_bytes().startswith(b"\x89PNG")
    wann.dense_network(784, [100], 10).save("large.json")
    assert "20,000" in cli("draw", "large.json", status=2).err


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (["search", "digits", *BRIEF], {"Progress", "Front", "Confusion matrix"}),
        (["search", "swingup", *BRIEF], {"Champion", "Weight sweep", "Where the time went"}),
        (["search", "digits-continual-search", *BRIEF], {"Champion"}),
        (
            ["continual", "permuted-mnist", "--data=digits", "--set=tasks.num_tasks=3"],
            {"Accuracy matrix", "Strain"},
        ),
    ],
    ids=["trained", "agnostic", "continual search", "continual"],
)
def test_a_report_has_the_sections_of_its_kind(cli, command, expected):
    cli(*command, "--out=run")
    cli("report", "run")
    assert expected <= set(Page("run/report.html").texts)


def test_a_report_on_an_unfinished_run_keeps_off_the_test_split(cli):
    cli("search", "--out=run", *BRIEF)
    Path("run/summary.json").unlink()
    before = contents("run")
    cli("report", "run", "--out=now.html")
    text = " ".join([*(page := Page("now.html")).texts, *page.drawn_texts])
    assert "Rows of the train split" in text and "Test accuracy" not in text
    assert contents("run") == before
    assert "not a report" in cli("report", "run", "--out=run/champion.json", status=2).err


def test_runs_are_compared_with_the_spread_over_seeds(cli):
    for name, option in (("a", "--seed=0"), ("b", "--seed=1"), ("c", "--set=training.lr=0.001")):
        cli("search", f"--out={name}", option, *BRIEF)
    cli("report", "a", "b", "c")
    summaries = [json.loads(Path(name, "summary.json").read_text()) for name in "ab"]
    tested = [summary["champion"]["splits"]["test"]["accuracy"] for summary in summaries]
    expected = {f"{fmean(tested):.2%} ± {stdev(tested):.2%}", "1: lr 0.03", "2: lr 0.001"}
    assert expected <= set(Page("report.html").texts)


def test_tensorboard_holds_the_history_once_after_a_resume(cli):
    cli("search", "--out=run", "--tensorboard", *BRIEF)
    cli("resume", "run", "--generations=3")
    events = EventAccumulator("run/tensorboard").Reload().Scalars("best_reward")
    assert [event.step for event in events] == [1, 2, 3]
    assert [event.value for event in events] == pytest.approx(results("run")[0]["best_reward"])
