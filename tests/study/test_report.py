"""Tables, sheets and pages, from records whose figures the tests choose."""

import base64
import csv
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from support.program import FIXTURES

NAME = '<b>"x".npy'
PHASES = ("start", "read", "compute", "exchange", "write", "verify")


def record(ranks=1, work=8.0, slowest=None, hardware=None, phases=None, **members):
    seconds = dict.fromkeys(PHASES, 0) | {"start": 0.1, "compute": work} | (phases or {})
    spreads = {name: {"mean": value, "max": value} for name, value in seconds.items()}
    spreads["compute"]["max"] = slowest or seconds["compute"]
    return {
        **{"schema": 1, "command": "reduce", "status": "ok", "ranks": ranks, "threads": 1},
        **{"device": "cpu", "inputs": ["a.npy"], "options": {"seed": 0}, "result": {"sum": 1.5}},
        "seconds": {"total": work + 0.1, "work": work},
        "phases": spreads,
        "hardware": {"cpu": "Some CPU", "nodes": -(-ranks // 4)} | (hardware or {}),
    } | members


def save(*records, name="log"):
    Path(name).write_text("".join(json.dumps(one) + "\n" for one in records))
    return name


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    def all(self, tag):
        return [attributes for name, attributes in self.tags if name == tag]


def page_of(program, *inputs, **how):
    program.run("report", *inputs, "-o", "page.html", "--force", **how)
    return Page(Path("page.html").read_text())


def read_chart(title):
    """The values that a reader takes from the chart's line and bars, by its grid and labels."""
    charts = re.findall(r"<svg.*?</svg>", Path("page.html").read_text(), re.S)
    chart = next(chart for chart in charts if f"<title>{title}</title>" in chart)
    ticks = re.findall(r'L\S+ (\S+)" stroke[^>]*>\n<text[^>]*"end">(.*?)<', chart)
    places, values = np.array(ticks, float).T
    log = not np.allclose(np.diff(values, 2) / np.ptp(values), 0) or title == "Speed-up"
    line = np.polyfit(places, np.log(values) if log else values, 1)

    def value(places):
        found = np.polyval(line, np.array(places, float))
        return np.exp(found) if log else found

    lines = [re.findall(r" ([\d.]+)", d) for d in re.findall(r'"line".*? d="(.*?)"', chart)]
    spreads = re.findall(r'"spread" d="M\S+ (\S+?)h.*?V(\S+?)m', chart)
    tops = re.findall(r'<rect x="\S+" y="(\S+)"[^>]*><title>', chart)
    return [value(one) for one in lines], value(spreads), value(tops)


def test_figures_in_the_record_the_terminal_and_the_charts(cpu):
    times = {2: [8, 9, 7], 4: [5, 4, 6, 5], 16: [2]}
    runs = [record(ranks, time, slowest=1.25 * time) for ranks in times for time in times[ranks]]
    inputs = [save(one | {"host": f"n{i}"}, name=f"log{i}") for i, one in enumerate(reversed(runs))]
    whole = cpu.record("report", *inputs[:4], "--quiet", *inputs[4:])
    assert whole["inputs"] == inputs
    (series,) = whole["result"]["series"]
    keys = (
        "ranks nodes runs seconds speedup efficiency efficiency_max relative_node_hours imbalance"
    )
    assert [[row[key] for key in keys.split()] for row in series["rows"]] == [
        pytest.approx([2, 1, 3, 8, 1, 1, 8 / 7, 1, 0.25]),
        pytest.approx([4, 1, 4, 5, 1.6, 0.8, 1, 5 / 8, 0.25]),
        pytest.approx([16, 4, 1, 2, 4, 0.5, 0.5, 1, 0.25]),
    ]
    shown = [line.split() for line in cpu.run("report", *inputs).stdout.splitlines()]
    assert "4 1 4 5.00 4.00-6.00 1.60 2.00 80% 67%-100% 25% no" in map(" ".join, shown)
    assert sorted(os.listdir()) == sorted(inputs)
    page_of(cpu, *inputs)
    (ideal, measured), spreads, _ = read_chart("Speed-up")
    assert [*ideal, *measured] == pytest.approx([1, 2, 8, 1, 1.6, 4], rel=0.01)
    assert spreads[1] == pytest.approx([8 / 6, 2], rel=0.01)
    assert read_chart("Efficiency")[0][1] == pytest.approx([100, 80, 50], abs=0.2)
    assert read_chart("Time by phase")[2] == pytest.approx([8, 8.1, 5, 5.1, 2, 2.1], abs=0.02)


ONE_CARD = {"gpu": "Some GPU", "ranks_per_gpu": 1}


@pytest.mark.parametrize(
    "first, last, said",
    [
        ({}, {"work": 2.1}, "95%. The longest phase is compute"),
        ({}, {"phases": {"compute": 2, "exchange": 2}}, "is the exchange between ranks: 2 s of"),
        ({}, {"phases": {"compute": 2, "exchange": 2}, "slowest": 3.9}, "is imbalance"),
        ({}, {}, "is computing"),
        ({}, {"phases": {"compute": 2, "write": 2}}, "is reading and writing"),
        ({}, {"hardware": {"cores_shared": True}}, "On 4 ranks, some shared a core"),
        ({}, {"threads": 4}, "give all runs one --threads"),
        (
            {"hardware": ONE_CARD},
            {"work": 10, "hardware": ONE_CARD | {"ranks_per_gpu": 4}},
            "shared-card efficiency is 80%.\n- On 4 ranks, some shared a card: this is not multi",
        ),
    ],
)
def test_the_bottleneck_is_named(cpu, first, last, said):
    log = save(record(1, **first), record(4, **{"work": 4} | last))
    assert said in cpu.run("report", log).stdout


def test_only_like_runs_are_compared(cpu):
    log = save(
        record(),
        record(2, 4, options={"seed": 0, "output": "x", "json": True}, later={"key": [1]}),
        record(2, options={"seed": 1}),
        record(2, inputs=["b.npy"]),
        record(2, hardware={"cpu": "Another"}),
        record(4, status="stopped", stop_reason="time_limit"),
        record(4, status="failed", error="the disk is full"),
        {"schema": 1, "status": "refused", "ranks": 1, "command": None},
    )
    result = cpu.result("report", log)
    assert [len(series["rows"]) for series in result["series"]] == [2, 1, 1, 1]
    assert result["series"][1]["title"] == "reduce a.npy --seed 1"
    assert [run["reason"] for run in result["left_out"]] == ["time_limit", "the disk is full", ""]
    assert "reduce a.npy, on 4 ranks: failed; the disk is full" in page_of(cpu, log).texts


def test_a_run_in_its_folder_and_in_a_log_counts_once(cpu):
    for folder in ("one", "two"):
        cpu.run("heat", "random:9x9", "--steps", 2, "-o", folder, "--record", "log.jsonl")
    assert cpu.result("report", "one", "log.jsonl", "two")["records"] == 2


def test_a_resumed_run_counts_for_the_work_that_it_did(cpu):
    log = save(record(1, 8, rate={"value": 100}), record(2, 1, rate={"value": 150}))
    assert cpu.result("report", log)["series"][0]["rows"][1]["speedup"] == pytest.approx(1.5)


def test_the_sheet_has_every_record_and_no_formula(cpu):
    log = save(
        record(inputs=["=1+1", '-a,"b"\n'], result={"sum": -0.1 - 0.2, "shape": [3, 4]}),
        record(2, status="failed", error="@x", options={"dt": 0.5}, result={"sum": "-inf"}),
    )
    cpu.run("report", log, "-o", "all.csv")
    with open("all.csv", newline="") as file:
        first, second = csv.DictReader(file)
    assert (first["inputs.0"], first["inputs.1"]) == ("'=1+1", '\'-a,"b"\n')
    assert (float(first["result.sum"]), first["result.shape.1"]) == (-0.1 - 0.2, "4")
    assert (first["options.dt"], second["options.dt"]) == ("", "0.5")
    assert (second["status"], second["error"], second["result.sum"]) == ("failed", "'@x", "-inf")


def hostile_page(cpu):
    folder = Path(os.fsdecode(b"<i>&amp;\xff"))
    folder.mkdir()
    (folder / "energy.csv").write_text("time,energy_error\n0,0\n1,1e-9\n")
    weak = {"inputs": [NAME], "study": {"scaling": "weak", "inputs": [NAME]}}
    weak |= {"hardware": {"cpu": "</svg><script>\033[2J"}, "result": {"<u>": "<u>"}}
    save(record(1, **weak), record(2, **weak), record(status="failed", error="<b>"))
    return page_of(cpu, "log", folder)


def test_names_stay_text_and_the_page_stands_alone(cpu):
    page = hostile_page(cpu)
    assert {f"reduce {NAME}", NAME, "<i>&amp;\ufffd"} <= set(page.texts)
    assert not {"b", "i", "u", "script", "link"} & {tag for tag, _ in page.tags}
    assert not any({"src", "href"} & attributes.keys() for _, attributes in page.tags)
    assert "\033" not in cpu.run("report", "log").stdout


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_a_browser_reads_the_page_alike(cpu, tmp_path):
    written = hostile_page(cpu)
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    options += [f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    address = (tmp_path / "page.html").as_uri()
    shown = Page(subprocess.check_output(["chromium", *options, address], text=True, timeout=300))
    assert [tag for tag, _ in shown.tags if tag != "tbody"] == [tag for tag, _ in written.tags]
    assert NAME in shown.texts


def test_a_run_folder_shows_its_energy_and_pictures(cpu):
    cpu.run(
        *("nbody", "plummer:50", "--softening", 0.1, "--dt", 0.01, "--steps", 30, "-o", "run"),
        *("--snapshot-every", 0.01, "--pictures", "--pixels", 16),
    )
    page = page_of(cpu, "run", ranks=3)
    energy = np.genfromtxt("run/energy.csv", delimiter=",", names=True)["energy_error"]
    assert read_chart("Energy error")[0][0] == pytest.approx(energy, abs=np.ptp(energy) / 500)
    pictures = page.all("img")
    names = [picture["alt"] for picture in pictures]
    assert (len(names), names[0], names[-1]) == (12, "snapshot_0000.png", "final.png")
    for picture in pictures:
        embedded = base64.b64decode(picture["src"].split(",")[1], validate=True)
        assert embedded == Path("run", picture["alt"]).read_bytes()
    assert "also an input" in cpu.refusal("report", "run", "-o", "run/energy.csv", "--force")
    for path in Path("run").glob("*.png"):
        os.truncate(path, 10 << 20)
    assert len(page_of(cpu, "run").all("img")) == 2


def test_a_field_run_that_stopped_and_went_on(cpu):
    run = (
        "heat",
        "random:9x9",
        "--dt",
        0.1,
        "--steps",
        4,
        "-o",
        "run",
        "--resume",
        "--record",
        "log",
    )
    for limit, code in (("1ms", 75), ("1ms", 75), ("1h", 0), ("1h", 0)):
        cpu.run(*run, "--time-limit", limit, code=code)
    result = cpu.result("report", "log")
    reasons = [run["reason"] for run in result["left_out"]]
    assert reasons[1:] == ["time_limit, after step 1 at time 0.1", "it timed no work"]
    assert any("were resumed" in caution for caution in result["series"][0]["cautions"])
    cpu.run("report", "run", "-o", "run.html")
    assert "Sum of the field" in Path("run.html").read_text()
    Path("run/totals.csv").write_text("")
    assert "leaves a plot out" in cpu.run("report", "run", "-o", "bare.html").stderr


def test_a_long_energy_table_keeps_its_spikes(cpu):
    Path("run").mkdir()
    errors = {123_457: "3e-6", 500_001: "-2e-6", 7: "nan"}
    rows = "".join(f"{errors.get(row, 0)},1,{row}\r\n" for row in range(600_011))
    Path("run/energy.csv").write_text("energy_error,other,time\r\n" + rows)
    assert "under way" in cpu.run("report", "run", "-o", "page.html").stderr
    line = read_chart("Energy error")[0][0]
    assert (line.min(), line.max()) == pytest.approx((-2e-6, 3e-6), rel=0.01)
    assert Path("page.html").stat().st_size < 100_000


@pytest.mark.parametrize("values", [(0, 0), (1e-320, 0), (1e308, -1e308), ("nan", "inf"), (5, 5)])
def test_any_numbers_make_a_sound_chart(cpu, values):
    Path("run").mkdir()
    Path("run/energy.csv").write_text("time,energy_error\n" + "".join(f"{v},{v}\n" for v in values))
    save(record(1, 1e-300), record(2**31 - 1, 1e308), name="run/record.json")
    drawn = [attributes for _, attributes in page_of(cpu, "run").tags]
    places = " ".join(one.get(key, "") for one in drawn for key in ("d", "x", "y", "cy", "height"))
    assert len(drawn) > 50 and not re.search(r"nan|inf|\d{5}", places)


def test_records_as_people_save_them(cpu):
    clean = cpu.result("report", FIXTURES / "study_v1")
    lines = (FIXTURES / "study_v1/records.jsonl").read_text().splitlines()
    indented = "".join(json.dumps(json.loads(line), indent=2) + "\n" for line in lines)
    for data in [
        ("\ufeff" + "\r\n\r\n".join(lines)).encode(),
        "\n".join(lines).encode("utf-16"),
        indented.encode(),
        "\n".join([*lines, lines[0][:99]]).encode(),
    ]:
        Path("log").write_bytes(data)
        assert cpu.result("report", "log") == clean
    assert "line 3: the last record is cut short" in cpu.run("report", "log").stderr


GOOD = json.dumps(record()) + "\n"


@pytest.mark.parametrize(
    "text, options, said",
    [
        ("", (), "log is empty"),
        ("\n \n", (), "holds no records"),
        ("a,b\n1,2\n", (), "line 1: this is not a record"),
        (GOOD + GOOD[:50] + "\n" + GOOD, (), "line 2: this is not a record"),
        (GOOD + "\n[1]\n", (), "line 3: this is JSON, but not a record"),
        (json.dumps(record(schema=2)), (), "use a newer"),
        ("[" * 9999, (), "not a record"),
        (GOOD, ("missing",), "cannot read missing"),
        (GOOD, (".",), "holds no record.json"),
        (GOOD, ("-o", "x.pdf"), ".html or .csv"),
        (GOOD, ("-o", "old.csv"), "add --force"),
        (GOOD, ("log", "old.csv", "-o", "old.csv", "--force"), "also an input"),
    ],
    ids=range(12),
)
def test_refusals(cpu, text, options, said):
    Path("log").write_text(text)
    Path("old.csv").write_text(GOOD)
    assert said in cpu.refusal("report", "log", *options)


@pytest.mark.parametrize("count", [2, 5, 20])
def test_the_range_of_repeats_in_any_order(cpu, count):
    random = np.random.default_rng(count)
    seconds = {ranks: random.uniform(1, 9, count) for ranks in range(1, 9)}
    save(*(record(ranks, work) for ranks, works in seconds.items() for work in works))
    (series,) = cpu.result("report", "log")["series"]
    for row, works in zip(series["rows"], seconds.values(), strict=True):
        found = [row["seconds_min"], row["seconds"], row["seconds_max"]]
        assert found == pytest.approx(np.quantile(works, [0, 0.5, 1]))


def test_a_field_s_run_without_a_record_shows_its_table(cpu):
    cpu.run("heat", "random:6x7", "--steps", 2, "-o", "plate")
    Path("plate/record.json").unlink()
    assert "under way" in cpu.run("report", "plate", "-o", "page.html").stderr
    page = Path("page.html").read_text()
    assert page.count(">Sum of the field<") == page.count(">Largest value<") > 0
