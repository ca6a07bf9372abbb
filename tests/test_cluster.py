"""Real TCP between namespaces, whose shaped links give the true rates."""

import pytest

from tests.checks import assert_fits_schema, assert_full_mesh, assert_refused
from tests.cluster.command import ROOT
from tests.cluster.network import Layout, make_cluster
from tests.harness import ALONE, execute, measure_cluster

pytestmark = pytest.mark.usefixtures("namespaces")
# Wide, for a busy machine, yet far below the factor of two that each mistake here would cause.
TOLERANCE = 0.08


def assert_true_rates(cells, layout):
    true = [layout.true_gbps(layout.host_of(cell.src), layout.host_of(cell.dst)) for cell in cells]
    assert cells
    assert {(cell.test, cell.pair): cell.value for cell in cells} == pytest.approx(
        {(cell.test, cell.pair): rate for cell, rate in zip(cells, true)}, rel=TOLERANCE)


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
    run = measure_cluster(layout, ["--transport", transport, "-t", *tests], folder)
    assert_full_mesh(run, tests, 3)
    assert_true_rates(run.cells, layout)
    assert {(cell.transport, cell.path) for cell in run.cells} == {(transport, path)}
    assert [entry["host"] for entry in run.json["endpoints"]] == ["n0", "n1", "n2"]
    assert [run.test(test)["parameters"]["contention"] for test in tests] == [[], []]


def test_a_slow_receiver_slows_its_column(folder):
    layout = Layout(hosts=3, receive_rates=[200, 80, 200])
    assert_true_rates(measure_cluster(layout, ["-t", "mesh_write"], folder).cells, layout)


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


def test_a_shared_uplink_is_reported_and_cells_keep_their_rate_alone(folder):
    layout = Layout(hosts=4, uplink=200)
    run = measure_cluster(layout, ["-t", "mesh_write"], folder)
    assert_true_rates(run.cells, layout)
    assert run.test("mesh_write")["parameters"]["contention"]


@pytest.mark.sanitize
def test_a_cut_pair_gets_a_status_and_the_run_goes_on(folder):
    layout = Layout(hosts=3, cuts=[(0, 2)])
    run = measure_cluster(layout, ["-t", "mesh_write", "--timeout", "2"], folder, status=1)
    cut = [cell for cell in run.cells if {cell.src, cell.dst} == {0, 2}]
    assert len(cut) == 2
    assert all(cell.status in ("unreachable", "timeout") and cell.detail for cell in cut), cut
    assert_true_rates([cell for cell in run.cells if cell not in cut], layout)
    assert_fits_schema(run)
    assert (run.json["complete"], run.json["verdict"]["result"]) == (True, "fail")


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
