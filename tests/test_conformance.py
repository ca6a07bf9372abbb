"""What every plugin must do, between two endpoints whose true rates are known.

The vendors' plugins run on their doubles, ucx and mpi over real TCP between shaped namespaces.
"""

import re
import signal
from dataclasses import dataclass, replace

import pytest

from tests.checks import BRIEFLY, NETWORK_TESTS, TOLERANCE, assert_fits_schema, assert_full_mesh
from tests.cluster.network import Layout
from tests.doubles.ascend.family import make_cluster
from tests.doubles.ascend.truth import true_rates
from tests.doubles.poplar.model import Pod
from tests.doubles.verbs.ports import payload_rate, why_no_ports
from tests.harness import HANG_SECONDS, modelled_values, on_double
from tests.jobs import cluster_job, job_of, wait_until

# Endpoint 0 sends at half rate, or what it sends is damaged.
HEALTHY, LOPSIDED, CORRUPT = range(3)
SIZE = ["-b", "64K"]


@dataclass(frozen=True)
class OnDouble:
    transport: str
    path: str
    model: str
    faults: tuple
    needs = "double"
    full_rate = SIZE

    def machine(self, condition):
        return self.model + (f" --fault {self.faults[condition - 1]}" if condition else "")

    def start(self, condition, arguments, folder):
        return job_of([*on_double(self.machine(condition)), "--transport", self.transport,
                       *arguments], folder)

    def damage(self, job):
        """The model has done so from the start."""


class Nvlink(OnDouble):
    engines = ("_ce", "_sm")
    tolerance = duplex_loss = 0.01

    def true_rates(self, condition, cells):
        """Between two GPUs, a pattern's flows share no port."""
        alone = [replace(cell, test=re.sub("^(all_to_all|ring)", "mesh", cell.test))
                 for cell in cells]
        return modelled_values(self.machine(condition), alone)


class Hccs(OnDouble):
    needs = None
    engines = ("_ce",)
    tolerance = duplex_loss = 0.01

    def true_rates(self, condition, cells):
        cluster = make_cluster(self.model.split()[0], hosts=2, npus=1)
        if condition:
            cluster.plant(self.faults[condition - 1])
        return true_rates(cluster, cells, block=1 if self.path == "roce" else 2)


class Ipulink(OnDouble):
    needs = None
    engines = ("",)
    tolerance = duplex_loss = 0.01

    def true_rates(self, condition, cells):
        pod = Pod(1, 2, torus=False) if self.path == "gw-link" else Pod(2, 1, torus=False)
        if condition:
            pod.plant(self.faults[condition - 1])
        return [cell.bytes / pod.alone(cell.src, cell.dst, cell.bytes, hops=1) for cell in cells]


class Roce(OnDouble):
    engines = ("",)
    tolerance = duplex_loss = TOLERANCE

    def true_rates(self, condition, cells):
        return [payload_rate() / (2 if (condition, cell.src) == (LOPSIDED, 0) else 1)
                for cell in cells]


@dataclass(frozen=True)
class OnTcp:
    transport: str
    path: str
    needs = "namespaces"
    full_rate = ()  # the size that meshbw chooses
    engines = ("",)
    tolerance = TOLERANCE
    duplex_loss = 0.2  # each direction also carries the other's acknowledgements

    @staticmethod
    def layout(condition):
        return Layout(hosts=2, send_rates=[100, 200] if condition == LOPSIDED else [])

    def start(self, condition, arguments, folder):
        return cluster_job(self.layout(condition), ["--transport", self.transport, *arguments],
                           folder)

    def damage(self, job):
        job.await_text("run.json", '"finished": *true')
        job.cluster.spoil_one_packet(0, 1)

    def true_rates(self, condition, cells):
        return [self.layout(condition).true_gbps(*cell.pair) for cell in cells]


PORT_FAULTS = ("port-slow-sender:0:0.5", "port-corrupt:0:1")
LINK_FAULTS = ("slow-link:0:1:0.5", "corrupt:0:1")
RIGS = {
    "nvlink": Nvlink("nvlink", "nvlink", "hgx8 --gpus 2", ("slow-link:0:1:0.5", "corrupt:0:1")),
    "roce-gpu": Roce("roce", "roce", "two-racks --hosts 2 --gpus 1", PORT_FAULTS),
    "roce-host": Roce("roce", "roce", "rails4 --hosts 2 --ports 1", PORT_FAULTS),
    "hccs": Hccs("hccs", "hccs-superpod", "a3-32 --devices 1", LINK_FAULTS),
    "hccs-roce": Hccs("hccs", "roce", "a2-16 --devices 1", LINK_FAULTS),
    "ipulink": Ipulink("ipulink", "ipu-link", "pod16 --devices 2", LINK_FAULTS),
    "ipulink-gw": Ipulink("ipulink", "gw-link", "pod128 --devices 1", LINK_FAULTS),
    "ucx": OnTcp("ucx", "tcp"),
    "mpi": OnTcp("mpi", "library"),
}


@pytest.fixture(scope="module", params=RIGS)
def rig(request):
    chosen = RIGS[request.param]
    if chosen.needs and request.param != "roce-host":
        request.getfixturevalue(chosen.needs)
    if chosen.transport == "roce" and why_no_ports():
        pytest.skip(why_no_ports())
    return chosen


def measure_on(rig, condition, arguments, folder):
    with rig.start(condition, arguments, folder) as job:
        return job.finish()


def with_engines(rig, tests):
    return [test + engine for test in tests
            for engine in (("",) if test == "mesh_latency" else rig.engines)]


def assert_true(rig, condition, cells, loss):
    shares = {(cell.test, cell.pair): cell.value / true
              for cell, true in zip(cells, rig.true_rates(condition, cells))}
    assert shares
    assert {key: share for key, share in shares.items()
            if not 1 - loss < share < 1 + rig.tolerance} == {}


@pytest.fixture(scope="module")
def run(rig, tmp_path_factory):
    return measure_on(rig, HEALTHY, [*rig.full_rate, "-t", *NETWORK_TESTS],
                      tmp_path_factory.mktemp("conformance") / "run")


@pytest.mark.sanitize
def test_every_test_measures_every_pair(rig, run):
    assert_full_mesh(run, with_engines(rig, NETWORK_TESTS), 2)
    assert_fits_schema(run)
    assert run.json["complete"]


def test_cells_name_their_path_and_unit(rig, run):
    assert {(cell.transport, cell.path) for cell in run.cells} == {(rig.transport, rig.path)}
    assert {cell.unit for cell in run.cells if cell.test != "mesh_latency"} == {"GB/s"}
    assert {cell.unit for cell in run.cells_of("mesh_latency")} == {"us"}
    assert all(cell.uncertainty >= 0 for cell in run.cells)


def test_a_duplex_cell_is_one_direction(rig, run):
    assert_true(rig, HEALTHY, [cell for cell in run.cells if cell.test.startswith("duplex")],
                rig.duplex_loss)


def test_src_is_where_the_data_comes_from(rig, folder):
    tests = ["mesh_write", "mesh_read"]
    run = measure_on(rig, LOPSIDED, [*rig.full_rate, "-t", *tests], folder)
    assert_full_mesh(run, with_engines(rig, tests), 2)
    assert_true(rig, LOPSIDED, run.cells, rig.tolerance)


def test_flows_that_compete_are_each_measured_and_add_up(rig, folder):
    tests = [f"all_to_all_write{rig.engines[0]}", f"ring_read{rig.engines[-1]}"]
    run = measure_on(rig, HEALTHY, [*rig.full_rate, "-t", *tests], folder)
    assert_full_mesh(run, tests, 2)
    # These figures are means, so on a host's clock they count a busy machine's stalls.
    assert_true(rig, HEALTHY, run.cells, rig.tolerance if rig.transport == "nvlink" else 0.8)
    for test in tests:
        (turn,) = run.test(test)["totals"]
        assert turn["total"] == pytest.approx(sum(cell.value for cell in run.cells_of(test)), 1e-4)


# The last is above the longest message that the verbs double's ports take.
@pytest.mark.parametrize("size", [256, 4112, (1 << 20) + 16])
def test_the_smallest_and_odd_sizes_arrive_whole(rig, size, folder):
    tests = ["mesh_write", "mesh_read"]
    run = measure_on(rig, HEALTHY, ["-b", f"{size}B", *BRIEFLY, "-t", *tests], folder)
    assert_full_mesh(run, with_engines(rig, tests), 2)
    assert {cell.bytes for cell in run.cells} == {size}


@pytest.mark.parametrize("test", ["mesh_write", "mesh_read"])
def test_damaged_data_is_found_in_its_direction(rig, test, folder):
    with rig.start(CORRUPT, [*SIZE, "-t", test + rig.engines[0], "--duration", "3s"],
                   folder) as job:
        rig.damage(job)
        run = job.finish()
    assert run.outcome.status == 1
    assert [finding["pair"] for finding in run.findings_of("corrupt")] == [[0, 1]]


def test_a_healthy_soak_lasts_as_long_as_asked_and_passes(rig, folder):
    tests = [f"mesh_write{rig.engines[-1]}", f"duplex_read{rig.engines[0]}"]
    run = measure_on(rig, HEALTHY, [*SIZE, "-t", *tests, "--duration", "3s"], folder)
    assert_full_mesh(run, tests, 2)
    assert run.outcome.status == 0 and run.outcome.seconds >= 3
    for test in tests:
        soak = run.test(test)["parameters"]["soak"]
        assert soak["events"] == [] and soak["copies"] >= 2 * soak["laps"] > 0


# mpi has no workers: it runs inside the ranks.
@pytest.mark.parametrize("rig", [name for name in RIGS if name != "mpi"], indirect=True)
def test_an_endpoint_reconnects_to_a_peer_whose_worker_was_replaced(rig, folder):
    with rig.start(HEALTHY, [*SIZE, "-t", f"mesh_write{rig.engines[0]}", "--duration", "4s"],
                   folder) as job:
        job.await_text("run.json", '"finished": *true')
        last = max(job.ranks)
        (worker,) = job.ranks[last][1:]
        job.send(signal.SIGKILL, [worker])
        assert wait_until(lambda: set(job.find_ranks()[last][1:]) - {worker}, HANG_SECONDS)
        run = job.finish()
    # A flap is a link that failed and then worked again.
    (test,) = run.json["tests"]
    events = test["parameters"]["soak"]["events"]
    if rig.transport == "ipulink" and not events:
        # The worker was loading a program, with no data in flight, so no cell has failed.
        assert_full_mesh(run, [test["name"]], 2)
    else:
        assert {event["kind"] for event in events} == {"flap"}
    assert run.json["complete"]
