"""Limits, topology and cabling files, through `meshbw check`."""

import socket

import pytest

from tests.checks import QUICK
from tests.cluster.command import ROOT
from tests.harness import all_pairs, local_ranks, measure
from tests.stored import refusal
from tests.test_check import check

SAMPLES = ROOT.parent / "shared/samples/slurm"
TREE = "SwitchName=a Nodes=n[0-3]\nSwitchName=b Nodes=n[4-7]\nSwitchName=top Switches=a,b\n"
HOSTS = [f"n{i}" for i in range(8)]


@pytest.fixture
def save(tmp_path):
    def save(name, text):
        (tmp_path / name).write_bytes(text.encode())
        return str(tmp_path / name)
    return save


def cells(hosts=HOSTS, rate=lambda src, dst: 50):
    """A cells.csv of hosts with one GPU each."""
    return "test,src,dst,src_host,dst_host,value,src_device,dst_device,transport,path,unit\n" + \
        "".join(f"mesh_write_ce,{src},{dst},{hosts[src]},{hosts[dst]},{rate(src, dst)},"
                "gpu0,gpu0,ucx,rdma,GB/s\n" for src, dst in all_pairs(len(hosts)))


@pytest.mark.parametrize("limits, message", [
    ("test,min,maks\nmesh_write,1,2\n", "line 1: unknown column 'maks'"),
    ("Rack 7\n\ntest,min\nmesh_write,1\nmesh_wirte,1\n", "line 5: the test 'mesh_wirte'"),
    ("test,path,min\nmesh_write,tcp,1\n", "line 2: the path 'tcp' matches nothing"),
    ("test,max,unit\nmesh_write,9,us\n", "line 2: the unit does not suit mesh_write_ce"),
    ("test,min\n\x1b[2J,1\n", "line 2: the test '\\x1b[2J'"),
])
def test_wrong_limits_are_refused_with_their_line(save, limits, message):
    assert f"limits.csv, {message}" in refusal("check", save("cells.csv", cells()), "--limits",
                                               save("limits.csv", limits))


@pytest.mark.parametrize("name, hosts, stranger", [
    ("block-12racks", ["srv1101", "SRV1208", "srv6208.example.org"], "srv1109"),
    ("tree-3level", ["r01-node-c03", "r02-node-c07", "r05-node-c18"], "r02-node-c08"),
    ("tree-leaves-only", ["clus-n001", "n020", "clus-n080"], "clus-n019"),
])
def test_public_topologies_hold_just_their_hosts(save, name, hosts, stranger):
    topology = SAMPLES / f"topology-{name}.conf"
    if not topology.exists():
        pytest.skip("the Slurm samples are not here")
    check(save("cells.csv", cells(hosts)), 0, "--topology", str(topology))
    assert f"hosts: {stranger};" in refusal("check", save("cells.csv", cells([*hosts, stranger])),
                                            "--topology", str(topology))


def test_includes_start_at_the_first_files_folder(save, tmp_path):
    (tmp_path / "racks").mkdir()
    run, top = save("cells.csv", cells()), save("topology.conf", "include racks/all\n")
    save("racks/all", "SwitchName=top Switches=a\nInclude racks/a # leaves\n")
    save("racks/a", "SwitchName=a Nodes=n[0-7]\n")
    check(run, 0, "--topology", top)
    save("racks/a", "\nSwitchName=a Nodes=n[7-0]\n")
    assert "racks/a, line 2: 'n[7-0]' has a range" in refusal("check", run, "--topology", top)
    save("racks/a", "Include racks/a\n")
    assert "does a file include itself?" in refusal("check", run, "--topology", top)


def test_a_limit_that_cannot_match_stops_a_run_before_it_measures(save, folder):
    limits = save("limits.csv", "test,min\nmesh_write,1\nmesh_read,1\n")
    run = measure([*local_ranks(2), *QUICK, "--limits", limits], folder, status=2)
    (message,) = run.outcome.messages
    assert "line 3: the test 'mesh_read' matches nothing" in message
    assert not folder.exists()


def test_a_run_keeps_its_criteria(save, folder):
    limits = save("limits.csv", "test;max;unit\r\nmesh_write;80000,5;Gb/s\r\n")
    cabling = save("cabling.csv", f"host,switch,port\n{socket.gethostname()},leaf,7\n")
    run = measure([*local_ranks(2), *QUICK, "--limits", limits, "--topology", cabling,
                   "--expect", "hosts=1", "--oversubscription", "3:2"], folder)
    assert run.json["criteria"] == {
        "expect": {"hosts": 1}, "oversubscription": 1.5,
        "limits": {"file": limits, "rows": [
            {"line": 2, "test": "mesh_write", "unit": "GB/s", "max": 10000.0625}]},
        "topology": {"file": cabling, "ports": ["switch leaf port 7"] * 2, "groups": [
            {"name": "leaf", "kind": "switch", "level": 1, "members": [[0, 1]]}]}}
    check(folder, 0)


def faults(verdict):
    return [finding for finding in verdict["findings"] if finding["severity"] == "fault"]


@pytest.mark.parametrize("limits, status", [
    ("test,min,max\nmesh_write,49.5,50.5\n", 0),
    ("test,min,max\nmesh_write,50.5,\n", 1),
    ("test,min,max\nmesh_write,,49.5\n", 1),
    ("\ufeffRack 7\r\n\r\nUnit;MIN;Test\r\nGb/s;399,5;mesh_*\r\n", 0),
    ("\ufeffRack 7\r\n\r\nUnit;MIN;Test\r\nGb/s;400,5;mesh_*\r\n", 1),
])
def test_limits_decide_an_even_cluster(save, limits, status):
    check(save("cells.csv", cells()), status, "--limits", save("limits.csv", limits))


def test_a_limit_on_a_route_that_was_never_used_does_not_pass(save, folder):
    limits = save("limits.csv", "test,path,min\nmesh_write,rdma,0.001\n")
    run = measure([*local_ranks(2), *QUICK, "--transport", "mpi", "--limits", limits], folder, 1)
    (fault,) = faults(run.json["verdict"])
    assert "line 2: the path 'rdma' matches nothing" in fault["message"]
    assert faults(check(folder, 1)) == [fault]


def test_a_tree_makes_farther_pairs_a_class_of_their_own(save):
    run = save("cells.csv", cells(rate=lambda src, dst: 50 if src // 4 == dst // 4 else 40))
    check(run, 0, "--topology", save("topology.conf", TREE))
    check(run, 1, "--topology", save("topology.conf", "SwitchName=one Nodes=n[0-7]"))


def test_a_finding_names_the_switch_port(save):
    cabling = "host,device,switch,port\n" + "".join(f"n{i},gpu0,leaf,{10 + i}\n" for i in range(8))
    run = save("cells.csv", cells(rate=lambda src, dst: 25 if src == 5 else 50))
    (fault,) = faults(check(run, 1, "--topology", save("cabling.csv", cabling)))
    assert fault["endpoints"] == [5] and "switch leaf port 15" in str(fault)


def test_a_shortfall_against_expect_fails(save):
    run = save("cells.csv", cells())
    check(run, 0, "--expect", "hosts=8,devices=8")
    check(run, 1, "--expect", "hosts=9")
    assert "unknown name 'gpus'" in refusal("check", run, "--expect", "gpus=8")
