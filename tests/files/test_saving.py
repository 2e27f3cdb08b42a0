import subprocess
import sys

import pytest

import cteflow_nb as cf
from tests.support.rows import refusal

FLOW = "cte_nodes:\n- {id: t, type: table, params: {table_name: 'a # b'}}\n"


@pytest.fixture
def path(tmp_path):
    (tmp_path / "flow.yaml").write_text(FLOW)
    return tmp_path / "flow.yaml"


def ids(path):
    return [node.id for node in cf.load(path)]


def in_folder(path):
    return sorted(other.name for other in path.parent.iterdir())


def save_in_another_process(path, prelude):
    code = f"import cteflow_nb as cf, os, resource, signal\nflow = cf.load({str(path)!r})\nflow.custom('x' * 9000)\n"
    code += f"{prelude}\nflow.to_yaml({str(path)!r})"
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_a_full_disk_leaves_the_old_file_whole(path):
    done = save_in_another_process(path, "resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))")
    assert "could not be written: File too large" in done.stderr
    assert (path.read_text(), in_folder(path)) == (FLOW, ["flow.yaml"])


def test_a_process_that_dies_while_saving_leaves_the_old_file_whole(path):
    done = save_in_another_process(path, "os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)")
    assert (done.returncode, path.read_text()) == (-9, FLOW)


def test_an_edit_made_elsewhere_is_not_overwritten(path):
    flow = cf.load(path)
    path.write_text(FLOW + "name: theirs\n")
    assert "changed elsewhere" in str(refusal(flow.to_yaml, path))
    assert cf.load(path).name == "theirs"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (FLOW + "# why\n", "comments"),
        (FLOW + "description: | # why\n  text\n", "comments"),
        (FLOW.replace("cte_nodes", "nodes"), "version 1"),
        (FLOW + "- {id: p, type: python}\n", "skipped"),
        ("not: a flow", "not a flow"),
    ],
)
def test_a_first_save_that_would_lose_something_keeps_a_copy(path, text, words):
    path.write_text(text)
    flow = cf.Flow.from_yaml(FLOW)
    with pytest.warns(cf.FlowWarning, match=f"{words}.*flow.yaml.bak is a copy"):
        flow.to_yaml(path)
    flow.to_yaml(path)
    assert in_folder(path) == ["flow.yaml", "flow.yaml.bak"]
    assert path.with_name("flow.yaml.bak").read_text() == text


def test_saving_keeps_a_files_mode_and_follows_a_link(path):
    path.chmod(0o600)
    link = path.with_name("link.yaml")
    link.symlink_to(path)
    cf.Flow("new").to_yaml(link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777, cf.load(path).name) == (True, 0o600, "new")
    assert in_folder(path) == ["flow.yaml", "link.yaml"]


def test_a_designer_creates_its_file_and_saves_each_edit(tmp_path):
    path = tmp_path / "trips.yaml"
    flow = cf.Designer(path).flow
    assert (cf.load(path).name, ids(path)) == ("trips", [])
    flow.table("t").filter("true")
    assert ids(path) == ["t", "filter_1"]
    flow.undo()
    assert ids(path) == ["t"]


def test_opening_a_file_does_not_touch_it(path):
    assert "t" in cf.Designer(path).flow
    assert path.read_text() == FLOW


def test_a_file_that_is_no_flow_is_not_opened_or_touched(path):
    path.write_text("cte_nodes: [")
    assert "not YAML" in str(refusal(cf.Designer, path))
    assert path.read_text() == "cte_nodes: ["


def test_two_designers_of_a_file_share_its_flow_and_see_outside_edits(path):
    first = cf.Designer(path)
    path.write_text(FLOW + "name: theirs\n")
    assert cf.Designer(str(path)).flow is first.flow
    assert first.flow.name == "theirs"


def test_an_edit_that_cannot_be_saved_warns_and_is_kept(path):
    flow = cf.Designer(path).flow
    path.write_text(FLOW + "name: theirs\n")
    with pytest.warns(cf.FlowWarning, match="changed elsewhere"):
        flow.table("ours")
    assert "ours" in cf.Designer(path).flow
    assert ids(path) == ["t"]
