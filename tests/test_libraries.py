"""The other MPI libraries and the oldest and newest UCX. Other tests use Debian's of each."""

import signal

import pytest

from tests.checks import (BRIEFLY, NETWORK_TESTS, QUICK, assert_full_mesh, assert_refused,
                          assert_true_rates)
from tests.cluster.network import FABRIC, Layout, make_cluster
from tests.harness import NO_GPUS, execute, local_ranks
from tests.jobs import job_of
from tests.launchers.libraries import mpich, open_mpi_4_on_ucx, open_mpi_5
from tests.launchers.outcomes import assert_ended_early, measure_to_a_verdict
from tests.launchers.software import build_with_ucx, from_conda_forge

TWO_HOSTS = Layout(hosts=2, send_rates=[50, 100])
EVERY_TEST = ["-b", "256K", "-t", *NETWORK_TESTS, *BRIEFLY]
ONE_WAY = ["--nic", FABRIC, "-t", "mesh_write", "mesh_read"]


@pytest.fixture(scope="module", params=[mpich, open_mpi_5, open_mpi_4_on_ucx])
def library(request, obtain):
    return obtain(request.param)


@pytest.mark.parametrize("transport", ["ucx", "mpi"])
def test_every_test_runs_within_a_host(library, transport, folder):
    run = measure_to_a_verdict([*library.local(2), "--transport", transport, *EVERY_TEST], folder)
    assert_full_mesh(run, NETWORK_TESTS, 2)
    assert run.json["mpi"].startswith(library.version)
    assert run.outcome.stdout.startswith("meshbw: 2 endpoints")
    assert "WARN" not in run.outcome.stderr


@pytest.mark.parametrize("transport", ["ucx", "mpi"])
def test_shaped_links_get_their_rates(namespaces, library, transport, folder):
    with make_cluster(TWO_HOSTS) as cluster:
        run = measure_to_a_verdict([*library.on(cluster), "--transport", transport, *ONE_WAY],
                                   folder)
    assert_full_mesh(run, ["mesh_write", "mesh_read"], 2)
    assert_true_rates(run.cells, TWO_HOSTS)


def test_it_starts_with_no_launcher(library):
    outcome = execute([*NO_GPUS, str(library.program), "doctor"])
    assert outcome.stdout.startswith("1 endpoint on 1 host")


def test_what_the_library_logs_is_not_among_the_results(library, folder):
    run = measure_to_a_verdict(["env", "UCX_LOG_LEVEL=info", *library.local(2), *QUICK], folder)
    assert "UCX  INFO" in run.outcome.stderr and "UCX" not in run.outcome.stdout


def test_a_usage_error_is_said_once(library, folder):
    assert_refused([*library.local(3), "--no-such-option"], folder, "--no-such-option")


@pytest.mark.parametrize("launcher, built_for", [
    (mpich, open_mpi_4_on_ucx), (open_mpi_5, open_mpi_4_on_ucx), (open_mpi_4_on_ucx, mpich),
    (mpich, open_mpi_5)])
def test_the_launcher_of_another_library_is_refused(obtain, launcher, built_for, folder):
    command = obtain(launcher).local(2, obtain(built_for).program)
    assert_refused([*command, *QUICK], folder, "started 2 ranks", obtain(built_for).version)


@pytest.mark.parametrize("other", [mpich, open_mpi_5])
@pytest.mark.parametrize("whom, number, cause", [
    (lambda job: [job.launcher], signal.SIGINT, None),
    (lambda job: job.ranks[1][:1], signal.SIGTERM, "interrupted by SIGTERM at rank 1 on n1"),
    (lambda job: job.ranks[1][:1], signal.SIGKILL, None),
    (lambda job: job.ranks[1][:1], signal.SIGSTOP, "rank 1 on n1 stopped answering"),
], ids=["Ctrl-C", "a rank is told to end", "a rank dies", "a rank freezes"])
def test_a_job_that_ends_early_fails_and_keeps_its_rounds(namespaces, obtain, other, whom, number,
                                                          cause, folder):
    library = obtain(other)
    with make_cluster(Layout(hosts=2, rate=50)) as cluster:
        command = [*library.on(cluster), *ONE_WAY, "--duration", "10m"]
        with job_of(command, folder, cluster, library.program) as job:
            job.await_round()
            job.send(number, whom(job))
            assert_ended_early(job.finish(), cause)


def test_the_oldest_ucx_runs_every_test_and_gets_the_rates(namespaces, obtain, tmp_path):
    prefix = obtain(from_conda_forge, "--no-deps", "ucx=1.12")  # or 2 GB of CUDA come with it
    program = ["env", f"LD_LIBRARY_PATH={prefix}/lib", str(build_with_ucx(prefix))]
    run = measure_to_a_verdict([*local_ranks(2)[:-1], *program, *EVERY_TEST], tmp_path / "local")
    assert_full_mesh(run, NETWORK_TESTS, 2)
    assert {cell.path for cell in run.cells} == {"shm"}
    with make_cluster(TWO_HOSTS) as cluster:
        run = measure_to_a_verdict(cluster.mpirun([*NO_GPUS, *program, *ONE_WAY]),
                                   tmp_path / "shaped")
    assert_full_mesh(run, ["mesh_write", "mesh_read"], 2)
    assert_true_rates(run.cells, TWO_HOSTS)
