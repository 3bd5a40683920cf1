import subprocess
import sys

from unseen.cli.init import init
from unseen.config.workspace import Workspace
from unseen.pipeline.costs import Meter, write_cost
from unseen.report.provenance import Origins


def test_the_meter_counts_the_memory_of_children():
    hold = "import sys; held = b'x' * 300_000_000; print(flush=True); sys.stdin.read()"
    with Meter() as alone:
        pass
    with subprocess.Popen([sys.executable, "-c", hold], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        with Meter() as both:
            pass
    assert 280e6 < both.peak - alone.peak < 400e6


def test_the_report_sums_the_times_and_takes_the_largest_memory(smoke, tmp_path):
    init(tmp_path, "smoke")
    workspace, meter = Workspace(tmp_path, smoke), Meter()
    for name, meter.seconds, meter.peak in (("01_collect", 100, 2e9), ("02_train", 25, 1e9)):
        write_cost(workspace, tmp_path / f"notebooks/in_context/{name}.ipynb", meter, False, {})
    table, sentence = Origins(workspace).costs()
    assert sentence.startswith("2 of the") and sentence.endswith("they took 2 min 5 s, and at most 2.0 GB.")
    assert table.set_index("stage").loc[["collect", "evaluate"], "time"].tolist() == ["1 min 40 s", "not recorded"]
