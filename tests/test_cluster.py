"""Real TCP between namespaces, whose shaped links give the true rates."""

import pytest

from tests.checks import TOLERANCE, assert_full_mesh, assert_refused, assert_true_rates
from tests.cluster.command import ROOT
from tests.cluster.network import Layout, make_cluster
from tests.harness import ALONE, execute, measure_cluster

pytestmark = pytest.mark.usefixtures("namespaces")


def test_the_command_gives_each_rank_a_host_and_passes_on_the_status():
    outcome = execute([str(ROOT / "tests/cluster/run"), "--hosts", "2", "--exec", "sh", "--", "-c",
                       "echo $(hostname) $(ls /sys/class/net); sleep 1; exit 7"], status=7)
    hosts = [line.split() for line in sorted(outcome.stdout.splitlines())]
    assert [words[0] for words in hosts] == ["n0", "n1"]
    assert all({"ctl0", "fab0"} <= set(words) for words in hosts)


@pytest.mark.parametrize("transport, path", [("ucx", "tcp"), ("mpi", "library")])
def test_src_is_where_the_data_comes_from(transport, path, folder):
    # Each pair's two directions differ by a factor of two or more.
    layout = Layout(hosts=3, send_rates=[50, 100, 200], receive_rates=[200, 200, 200])
    tests = ["mesh_write", "mesh_read"]
    run = measure_cluster(layout, ["--transport", transport, "-t", *tests], folder, status=1)
    assert_full_mesh(run, tests, 3)
    assert_true_rates(run.cells, layout)
    assert {(cell.transport, cell.path) for cell in run.cells} == {(transport, path)}
    assert [entry["host"] for entry in run.json["endpoints"]] == ["n0", "n1", "n2"]
    assert [run.test(test)["parameters"]["contention"] for test in tests] == [[], []]


@pytest.mark.parametrize("transport", ["ucx", "mpi"])
def test_a_duplex_cell_is_one_direction(transport, folder):
    layout = Layout(hosts=2)
    tests = ["duplex_write", "duplex_read"]
    run = measure_cluster(layout, ["--transport", transport, "-t", *tests], folder)
    assert_full_mesh(run, tests, 2)
    # Each direction also carries the other's acknowledgements.
    shares = {(cell.test, cell.pair): cell.value / layout.true_gbps(*cell.pair)
              for cell in run.cells}
    assert {key: share for key, share in shares.items() if not 0.8 < share < 1 + TOLERANCE} == {}


@pytest.mark.sanitize
def test_ranks_behind_one_nic_take_turns_even_when_hosts_share_a_name(folder):
    layout = Layout(hosts=2, ranks_per_host=2, same_hostname=True)
    run = measure_cluster(layout, ["-t", "mesh_write", "-b", "256K"], folder)
    assert_full_mesh(run, ["mesh_write"], 4)
    hosts = [entry["host"] for entry in run.json["endpoints"]]
    assert hosts[0] == hosts[1] != hosts[2] == hosts[3]
    between = [cell for cell in run.cells if cell.src // 2 != cell.dst // 2]
    assert {cell.path for cell in between} == {"tcp"}
    assert {cell.path for cell in run.cells if cell not in between} == {"shm"}
    assert_true_rates(between, layout)


def test_a_nic_that_one_host_lacks_is_refused_with_that_hosts_name(folder):
    with make_cluster(Layout(hosts=3)) as cluster:
        execute(cluster.on_host(2, ["ip", "link", "delete", "fab0"]))
        assert_refused(cluster.mpirun([*ALONE, "--nic", "fab0"]), folder, "fab0", "n2")


def test_a_cut_pair_ends_an_mpi_run_as_incomplete_and_is_named(folder):
    run = measure_cluster(Layout(hosts=3, rate=200, cuts=[(1, 2)]),
                          ["--transport", "mpi", "-t", "mesh_write", "--timeout", "1"], folder, 3)
    assert not run.json["complete"]
    assert "(n1)" in run.outcome.messages[0] and "(n2)" in run.outcome.messages[0]
    assert {cell.status for cell in run.cells} >= {"timeout", "not_run"}


def test_long_messages_on_a_slow_link_give_its_rate_within_the_default_timeout(folder):
    layout = Layout(hosts=2, rate=20)
    run = measure_cluster(layout, ["-t", "mesh_write", "duplex_write", "-b", "512K"], folder)
    assert_true_rates(run.cells_of("mesh_write"), layout)
    true = layout.true_gbps(0, 1)
    assert len(run.cells_of("duplex_write")) == 2
    for cell in run.cells_of("duplex_write"):
        assert abs(cell.value - true) <= TOLERANCE * true + cell.uncertainty
