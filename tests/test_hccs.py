"""The hccs plugin, on cut-down Ascend models. Full sizes are in tests/benchmarks/ascend.py."""

import json
import os
import re
from collections import Counter

import pytest

from tests.checks import assert_full_mesh, assert_refused
from tests.cluster.command import MESHBW, ROOT
from tests.doubles.ascend.family import make_cluster
from tests.doubles.ascend.truth import true_rates
from tests.harness import ALONE, DOUBLE, Finding, execute, measure, on_double

WRITE = ["-b", "64K", "-t", "mesh_write"]
SAMPLES = ROOT.parent / "shared/samples/ascend-ranktable"


def on(model, hosts=2, npus=2, options="", setting=None):
    command = on_double(f"{model} --hosts {hosts} --devices {npus} --ranks-per-host 1 {options}")
    return ["env", setting, *command] if setting else command


def paths(run):
    return Counter(cell.path for cell in run.cells)


def assert_modelled(cluster, cells, block):
    assert cells
    assert [cell.value for cell in cells] == pytest.approx(true_rates(cluster, cells, block),
                                                           rel=0.01)


def the_finding(run):
    (finding,) = run.json["verdict"]["findings"]
    return finding


def assert_says(text, *words):
    assert [word for word in words if word not in text] == [], text


def rank_table(pods):
    """For two modelled hosts of two NPUs."""
    servers = [{"server_id": f"server-{host}",
                "device": [{"device_id": str(npu), "device_ip": f"10.20.{host}.{npu + 1}",
                            "super_device_id": str(900 + 2 * host + npu),
                            "rank_id": str(2 * host + npu)} for npu in range(2)]}
               for host in range(2)]
    return {"status": "completed", "version": "1.2", "server_list": servers,
            "super_pod_list": [{"super_pod_id": str(number),
                                "server_list": [{"server_id": f"server-{host}"} for host in hosts]}
                               for number, hosts in enumerate(pods)]}


# ---- Paths and figures ----

@pytest.mark.parametrize("model, options, block, expected", [
    ("a3-32", [], 6, {"sio": 4, "hccs": 8, "hccs-superpod": 18}),
    ("a3-32", ["--sp-block", "3"], 3, {"sio": 4, "hccs": 8, "roce": 18}),
    ("a2-16", [], 3, {"hccs": 12, "roce": 18}),
])
def test_every_pair_takes_its_path_at_the_modelled_rate(model, options, block, expected, folder):
    run = measure([*on(model, npus=3), *WRITE, *options], folder)
    assert_full_mesh(run, ["mesh_write_ce"], 6)
    assert paths(run) == expected
    assert_modelled(make_cluster(model, 2, 3), run.cells, block)


def test_ranks_that_see_one_npu_each_find_the_same_paths(folder):
    run = measure([*on_double("a3-32 --hosts 1 --devices 3 --bind-gpus"), *WRITE], folder)
    assert paths(run) == {"sio": 2, "hccs": 4}


@pytest.mark.parametrize("size, on_cores", [("256K", False), ("512K", True)])
def test_the_ai_core_copy_says_when_it_was_the_copy_engine(size, on_cores, folder):
    run = measure([*on("a3-32", hosts=1), "-b", size, "-t", "mesh_read_aic", "mesh_write_aic"],
                  folder)
    assert_modelled(make_cluster("a3-32", 1, 2), run.cells, 2)
    assert {"copy engine" in cell.detail for cell in run.cells} == {not on_cores}


def test_latency_and_host_copies(folder):
    run = measure([*on("a3-32"), "--sp-block", "2", "-b", "64K", "-t", "mesh_latency",
                   "host_to_device", "device_to_host"], folder)
    # By HCCL a load is two messages, of 5 us on the wire and 8 us in the library each.
    for cell in run.cells_of("mesh_latency"):
        assert cell.value == pytest.approx({"sio": 1.5, "roce": 26}[cell.path], rel=0.01)
    copies = [cell.value for cell in run.cells if cell.path == "host"]
    assert copies == pytest.approx([65536 / (2600 + 65536 / 22)] * 8, rel=0.01)


def test_loaded_tests_go_by_hccl_in_both_layouts_and_can_be_compared(tmp_path):
    tests = ["mesh_write", "ring_write", "bisect_write", "all_to_all_write"]
    cluster = make_cluster("a3-32", 2, 2)
    for block in (4, 2):
        run = measure([*on("a3-32"), "--sp-block", str(block), "-b", "64K", "-t", *tests],
                      tmp_path / f"sp{block}")
        assert all("HCCL" in cell.detail for cell in run.cells if cell.test != "mesh_write_ce")
        assert_modelled(cluster, run.cells_of("mesh_write_ce"), block)
        assert_modelled(cluster, run.cells_of("bisect_write_ce"), block)
    text = execute([str(MESHBW), "compare", "--layouts", str(tmp_path / "sp4"),
                    str(tmp_path / "sp2")]).stdout
    assert_says(" ".join(text.split()), "hccs-superpod", "roce", "sp4 is better")


def test_more_flows_than_an_npu_has_ai_cpus_take_turns(folder):
    """The double refuses a seventh busy communicator, and each NPU here has eight."""
    run = measure([*on("a2-16", hosts=1, npus=5), "-b", "64K", "-t", "all_to_all_read"], folder)
    assert_full_mesh(run, ["all_to_all_read_ce"], 5)


# ---- Layouts ----

@pytest.mark.parametrize("setting, options, between", [
    ("HCCL_LOGIC_SUPERPOD_ID=a", "", "hccs-superpod"),
    ("HCCL_INTER_HCCS_DISABLE=TRUE", "", "roce"),
    (None, "--logical-ids 0,1", "roce"),
    (None, "--superpods 2", "roce"),
])
def test_the_job_and_the_hardware_set_the_layout(setting, options, between, folder):
    run = measure([*on("a3-32", npus=1, options=options, setting=setting), *WRITE], folder)
    assert paths(run) == {between: 2}
    assert_modelled(make_cluster("a3-32", 2, 1), run.cells, 1 if between == "roce" else 2)


@pytest.mark.parametrize("pods, by_option, block", [([[0], [1]], True, 2), ([[0], [1]], False, 2),
                                                    ([[0, 1]], True, 4)])
def test_a_rank_table_sets_the_layout(pods, by_option, block, tmp_path, folder):
    table = tmp_path / "hccl.json"
    table.write_text(json.dumps(rank_table(pods), indent=1), "utf-8-sig", newline="\r\n")
    command = ([*on("a3-32"), "--rank-table", str(table)] if by_option
               else on("a3-32", setting=f"RANK_TABLE_FILE={table}"))
    run = measure([*command, *WRITE], folder)
    assert_modelled(make_cluster("a3-32", 2, 2), run.cells, block)


def test_version_1_0_has_no_superpods_and_needs_no_sign_of_our_server(tmp_path, folder):
    """HCCL skips super_pod_list in it. With no hccn_tool, nothing in this table names a host."""
    table = tmp_path / "hccl.json"
    table.write_text(json.dumps({**rank_table([[0, 1]]), "version": "1.0"}))
    run = measure([*on("a3-32", npus=1, options="--without hccn_tool"), "--rank-table", str(table),
                   *WRITE], folder)
    assert paths(run) == {"roce": 2}
    assert_modelled(make_cluster("a3-32", 2, 1), run.cells, 1)


def test_a_variable_that_reached_only_one_host_is_refused(folder):
    """The other would take the hardware's id, 0, and a job that needs RoCE would pass over HCCS."""
    assert_refused([*on("a3-32-no-roce", npus=1, options="--logical-ids 0"), *WRITE], folder,
                   "only some hosts", "HCCL_LOGIC_SUPERPOD_ID", "--sp-block")


@pytest.mark.parametrize("name, pod", [("v1.0-one-server.json", None),
                                       ("v1.2-a3-16die-superpod.json", "1")])
def test_published_rank_tables_are_read(name, pod, tmp_path, folder):
    if not (SAMPLES / name).exists():
        pytest.skip("there are no samples")
    table = json.loads((SAMPLES / name).read_text())
    table["server_list"][0]["server_id"] = "node0"
    for entry in table.get("super_pod_list", []):
        entry["server_list"][0]["server_id"] = "node0"
    (tmp_path / name).write_text(json.dumps(table))
    run = measure([*on("a3-32", hosts=1), "--rank-table", str(tmp_path / name), *WRITE], folder)
    assert [endpoint.get("logical_superpod") for endpoint in run.json["endpoints"]] == [pod] * 2


@pytest.mark.parametrize("text, cause", [
    (None, "No such file"),
    ('{"status": ', "not JSON"),
    (b"", "is empty"),
    (json.dumps(rank_table([[0, 1]])).encode("utf-16"), "line 1 is not UTF-8"),
    ('{\n"note": "\u673a\u67dc"}'.encode("gbk"), "line 2 is not UTF-8"),
    (json.dumps({**rank_table([[0, 1]]), "status": "initializing"}), "status"),
    (json.dumps({**rank_table([[0, 1]]), "server_list": [{"server_id": "a"}]}), "device_id"),
    (json.dumps(rank_table([[1]])), "server-0"),
    (json.dumps(rank_table([[0, 1]])).replace("10.20.", "10.30."), "no one server"),
    (json.dumps(rank_table([[0, 1]])).replace("super_device_id", "sdid"), "super_device_id"),
    (json.dumps(rank_table([[0]])).replace("server-1", "server-0"), "two servers"),
    (json.dumps(rank_table([[0], [1]])).replace('pod_id": "1"', 'pod_id": "0"'), "of its own"),
    (json.dumps(rank_table([[0, 1]])).replace('pod_id": "0"', 'pod_id": 0'), "in quotes"),
], ids=["missing", "cut", "empty", "utf-16", "gbk", "unfinished", "no-devices", "no-superpod",
        "another-job", "no-sdid", "server-twice", "superpod-twice", "number"])
def test_a_bad_rank_table_is_refused(text, cause, tmp_path, folder):
    table = tmp_path / "hccl.json"
    if text is not None:
        table.write_bytes(text.encode() if isinstance(text, str) else text)
    alone = on_double("a3-32 --hosts 1 --devices 2 --ranks-per-host 0")
    assert_refused([*alone, "--rank-table", str(table)], folder, "hccl.json", cause)


def test_a_folder_is_no_rank_table(tmp_path, folder):
    """Kubernetes mounts the folder that holds hccl.json."""
    assert_refused([*on_double("a3-32 --hosts 1 --devices 2 --ranks-per-host 0"), "--rank-table",
                    str(tmp_path)], folder, "Is a directory")


def test_a_refusal_names_the_npu_that_the_table_lacks(tmp_path, folder):
    table = rank_table([[0], [1]])
    del table["server_list"][1]["device"][1]
    (tmp_path / "hccl.json").write_text(json.dumps(table))
    assert_refused([*on("a3-32"), "--rank-table", str(tmp_path / "hccl.json")], folder,
                   "node1 npu1: rank table", "no one server", "or --sp-block")


def test_a_table_that_parts_the_npus_of_one_host_is_refused(tmp_path, folder):
    """Half of the pairs between the hosts would be measured over HCCS."""
    table = rank_table([[0], [1]])
    one, other = (server["device"][1] for server in table["server_list"])
    one["device_ip"], other["device_ip"] = other["device_ip"], one["device_ip"]
    (tmp_path / "hccl.json").write_text(json.dumps(table))
    assert_refused([*on("a3-32"), "--rank-table", str(tmp_path / "hccl.json")], folder,
                   "node0 npu0", "npu1 share a host", "two logical SuperPoDs")


@pytest.mark.parametrize("command, block, cause", [
    (on("a3-32"), 1, "multiple of a node's 2"),
    (on("a3-32", hosts=3), 4, "divide the job's 6"),
    (on("a3-32", hosts=1), 4, "give 2"),
    (on("a3-32", hosts=1, npus=3), 3, "even number"),
    (on("a3-32", options="--superpods 2"), 4, "physical SuperPoDs 0 and 1"),
    (on("a2-16"), 2, "Atlas A3"),
    (on("a3-32", options="--without libacl_rt.so"), 2, "libacl_rt.so"),
])
def test_what_the_scheduler_would_refuse_is_refused(command, block, cause, folder):
    assert_refused([*command, "--sp-block", str(block)], folder, "sp-block", cause)


# ---- Faults ----

def test_sp_block_over_a_dead_roce_network_is_one_finding(tmp_path):
    broken = on("a3-32-no-roce", npus=4)
    assert paths(measure([*broken, "--sp-block", "8", *WRITE], tmp_path / "whole"))["roce"] == 0
    run = measure([*broken, "--sp-block", "4", *WRITE], tmp_path / "split", status=1)
    assert Counter((cell.src_host != cell.dst_host, cell.status) for cell in run.cells) == {
        (False, "ok"): 24, (True, "unreachable"): 32}
    finding = the_finding(run)
    assert (finding["kind"], finding["scope"]) == ("unreachable", "fabric")
    assert_says(finding["message"], "sp-block 4", "RoCE network, which is down",
                "-ping -g address 10.20.")


def test_doctor_gives_the_same_answer():
    doctor = [*on("a3-32-no-roce"), "doctor", "--format", "json", "--sp-block"]
    assert "routes" in json.loads(execute([*doctor, "4"]).stdout)["passed"]
    (problem,) = json.loads(execute([*doctor, "2"], status=1).stdout)["problems"]
    assert_says(problem["cause"], "sp-block 2", "RoCE network, which is down")
    assert_says(problem["places"][0]["detail"], "hccn_tool -i 0 -ping -g address 10.20.1.1")


def test_without_hccn_tool_hccl_gets_our_deadline(folder):
    run = measure([*on("a3-32-no-roce", options="--without hccn_tool"), "--sp-block", "2",
                   "--timeout", "1", *WRITE], folder, status=1)
    assert_says(the_finding(run)["message"], "sp-block 2", "RoCE", "no HCCL link in 1 s",
                "hccn_tool is missing")
    # A later pair would fail otherwise, had the wait of an earlier one not been ended.
    assert Counter(cell.status for cell in run.cells) == {"ok": 4, "unreachable": 8}


@pytest.mark.parametrize("fault, evidence", [("port-down", "-link -g' says 'link status: DOWN'"),
                                             ("no-address", "-ip -g' gives no address")])
def test_a_roce_network_that_was_never_set_up_is_one_finding(fault, evidence, folder):
    faults = " ".join(f"--fault {fault}:{npu}" for npu in range(4))
    run = measure([*on("a3-32", options=faults), "--sp-block", "2", *WRITE], folder, status=1)
    finding = the_finding(run)
    assert (finding["kind"], finding["scope"]) == ("unreachable", "fabric")
    assert_says(finding["message"], "sp-block 2", "RoCE network", evidence, "keep to HCCS")


def test_a_ping_that_is_too_long_for_the_port_does_not_condemn_it(folder):
    run = measure([*on("a2-16", npus=1, options="--fault small-mtu:0"), *WRITE], folder)
    assert paths(run) == {"roce": 2}


def test_a_busy_hccn_tool_is_asked_again(folder):
    faults = "--fault busy-tool:0 --fault busy-tool:1"
    run = measure([*on("a3-32-no-roce", npus=1, options=faults), "--sp-block", "1", *WRITE], folder,
                  status=1)
    assert [end["roce_address"] for end in run.json["endpoints"]] == ["10.20.0.1", "10.20.1.1"]
    assert "got no reply" in the_finding(run)["message"]


def test_a_refusal_on_a_way_that_pings_has_hccl_s_own_explanation(folder):
    run = measure([*on("a2-16", npus=1, options="--fault other-tls:0"), *WRITE], folder, status=1)
    assert [cell.status for cell in run.cells] == ["failed"] * 2
    assert_says(run.cells[0].detail, "HcclCommInitRootInfo", "(1): Invalid_Argument", "TLS switch")


def test_an_inner_error_has_its_own_cause_and_not_an_earlier_one(folder):
    """The runtime keeps the first explanation, here of the missing UUID, until it is asked."""
    faults = "--fault no-uuid:0 --fault no-export:0"
    run = measure([*on("a2-16", hosts=1, options=faults), *WRITE], folder, status=1)
    assert_says(the_finding(run)["message"], "error 507899: (EE9999): the driver shares no memory")


def test_a_ping_that_finds_no_host_is_a_lost_one(tmp_path, folder):
    tool = tmp_path / "hccn_tool"
    tool.write_text("#!/bin/sh\necho 'link status: UP'; echo ipaddr:10.20.0.1\n"
                    "echo 'Destination Host Unreachable'\n")
    tool.chmod(0o755)
    run = measure([*on("a3-32-no-roce", npus=1, options="--without hccn_tool",
                       setting=f"PATH={tmp_path}:{os.environ['PATH']}"), "--sp-block", "1", *WRITE],
                  folder, status=1)
    assert "address 10.20.0.1' got no reply" in the_finding(run)["message"]


def test_a_port_with_no_address_is_quoted(folder):
    run = measure([*on("a2-16", npus=1, options="--fault no-address:0"), *WRITE, "--timeout", "1"],
                  folder, status=1)
    assert "hccn_tool -i 0 -ip -g" in the_finding(run)["message"]


def test_one_dead_port_is_blamed_alone(folder):
    run = measure([*on("a2-16", hosts=3, options="--fault port-down:4"), *WRITE], folder, status=1)
    assert run.faults == [Finding("unreachable", "endpoint", "both", (4,))]
    assert "'hccn_tool -i 0 -link -g' says 'link status: DOWN'" in the_finding(run)["message"]


def test_a_slow_sender_is_one_finding_on_all_its_paths(folder):
    run = measure([*on("a3-32", npus=4, options="--fault slow-sender:2:0.5"), "-b", "1M", "-t",
                   "mesh_write"], folder, status=1)
    assert run.faults == [Finding("slow", "endpoint", "tx", (2,))]


@pytest.mark.parametrize("block", ["2", "1"])
def test_a_copy_that_hangs_costs_only_its_own_cell(block, folder):
    run = measure([*on("a3-32", npus=1, options="--fault hang:0:1"), "--sp-block", block, *WRITE,
                   "--timeout", "2"], folder, status=1)
    assert {cell.pair: cell.status for cell in run.cells} == {(0, 1): "timeout", (1, 0): "ok"}


def test_a_full_npu_stops_the_run(folder):
    assert_refused([*on("a2-16", hosts=1, options="--fault full-memory:1"), *WRITE], folder,
                   "npu1", "memory is full")


# ---- Missing libraries ----

def listed(command):
    (line,) = (line for line in execute([*command, "list"]).stdout.splitlines()
               if line.startswith("  hccs "))
    return line


def test_list_says_why_the_plugin_is_or_is_not_usable():
    assert_says(listed(ALONE), "not usable", "libacl_rt.so")
    assert_says(listed(on_double("a2-16 --old-cann --ranks-per-host 0")), "not usable", "CANN 8.5")
    assert_says(listed(on_double("a2-16 --fault old-chip:0 --ranks-per-host 0")), "not usable",
                "'Ascend910B'")
    assert_says(listed(on_double("a2-16 --ranks-per-host 0")), "usable: Ascend", "ce, aic")


def test_without_hccl_the_rest_is_measured(folder):
    run = measure([*on("a2-16", options="--without libhccl.so"), *WRITE], folder, status=3)
    assert Counter((cell.path, cell.status, "libhccl.so" in cell.detail) for cell in run.cells) == {
        ("hccs", "ok", False): 4, ("roce", "unsupported", True): 8}


def test_another_transport_works_beside_a_bad_rank_table(tmp_path, folder):
    run = measure(["env", f"RANK_TABLE_FILE={tmp_path}/none",
                   *on_double("a2-16 --hosts 1 --devices 2"), "--transport", "mpi", *WRITE], folder)
    assert_full_mesh(run, ["mesh_write"], 2)


# ---- The owner's check ----

@pytest.mark.parametrize("options, failed", [
    ("", []),
    ("--without libopapi.so --fault ignores-id:0 --fault ignores-id:1", ["ai-core", "sp-block"]),
    ("--fault no-export:0 --fault port-down:1",
     ["peer-memory", "latency", "odd-size", "ai-core", "hccn_tool", "superpod", "sp-block"]),
])
def test_npu_check_names_the_assumptions_that_fail(options, failed, tmp_path):
    check = [str(ROOT / "scripts/npu-check"), "-b", "2M", "-o", str(tmp_path / "check")]
    lines = execute([*check, DOUBLE, "a3-32", "--devices", "1", *options.split(), "--"],
                    status=int(bool(failed))).stdout.splitlines()
    results = {line.split()[1]: line.split()[0] for line in lines}
    manual = (ROOT / "docs/hccs.md").read_text().split("| Row | Assumption |")[1].split("\n\n")[0]
    assert results == {row: "FAILED" if row in failed else "confirmed"
                       for row in re.findall(r"^\| `(.*?)`", manual, re.MULTILINE)}
