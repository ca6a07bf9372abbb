"""Signals, lost ranks and a full disk end a job promptly, and lose no finished round."""

import csv
import os
import re
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.checks import BRIEFLY, NETWORK_TESTS, QUICK, assert_fits_schema, assert_full_mesh
from tests.cluster.command import MESHBW
from tests.cluster.network import CONTROL, FABRIC, Layout
from tests.harness import HANG_SECONDS, descendants, execute, kill_all, on_double, started
from tests.jobs import cluster_job, is_running, job_of, local_job, wait_until

HOST = socket.gethostname()
EVERY_TEST = ["-b", "256K", "-t", *NETWORK_TESTS]
LONG = [*EVERY_TEST, *BRIEFLY]
# No deadline of a cell's can be what ends these runs.
PATIENT = [*EVERY_TEST, "--timeout", "600"]
# The real one would write nohup.out, because mpirun gives ranks a terminal.
NOHUP = ["env", "--ignore-signal=HUP"]
THREE_HOSTS = Layout(hosts=3, rate=50)
# Seconds: longer than any rank waits for another.
OUTLAST = 14
# Seconds. Ten or so are usual; this is for a busy machine.
PROMPTLY = 40


def assert_kept(run):
    """The folder holds whole rows of good cells, and says that they are not all."""
    text = (run.folder / "cells.csv").read_text()
    assert text.endswith("\n")
    assert len({len(row) for row in csv.reader(text.splitlines())}) == 1
    assert {cell.status for cell in run.cells} - {"not_run"} == {"ok"}
    assert_fits_schema(run)
    assert run.json["complete"] is False
    execute([str(MESHBW), "check", str(run.folder)], status=3)


def assert_ended(run, message, status=3, stored=True):
    """A status of None is the launcher's own. Only rank 0 can store the cause."""
    assert run.outcome.messages == [f"meshbw: {message}"], run.outcome.stderr
    assert status in (None, run.outcome.status), run.outcome.stderr
    assert run.outcome.seconds < PROMPTLY
    assert_kept(run)
    assert any(message in note for note in run.json["notes"]) == stored


def on_rank(rank, command):
    """A wrapper that runs this shell command on one rank, before meshbw."""
    return ["sh", "-c", f'[ "$OMPI_COMM_WORLD_RANK" != {rank} ] || {command}; exec "$@"', "sh"]


def freezing_in(function, rank, directory):
    """A wrapper with which one rank stops for good when it calls this function."""
    library = directory / "freeze.so"
    source = f"#include <signal.h>\nvoid {function}(void) {{ for (;;) raise(SIGSTOP); }}"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, "-xc", "-"], input=source, text=True,
                   check=True)
    return on_rank(rank, f"export LD_PRELOAD={library}")


@contextmanager
def full_pipe(path):
    """A named pipe that takes no more until the descriptor is read."""
    os.mkfifo(path)
    pipe = os.open(path, os.O_RDWR | os.O_NONBLOCK)
    try:
        with suppress(BlockingIOError):
            while True:
                os.write(pipe, bytes(4096))
        yield pipe
    finally:
        os.close(pipe)


@contextmanager
def blocked_on_output(ranks, folder):
    """A job that has stored its run, and whose rank 0 cannot print it."""
    path = folder.with_name("pipe")
    wrapper = on_rank(0, f"exec >{path}")
    with full_pipe(path) as pipe, local_job(ranks, QUICK, folder, wrapper) as job:
        job.await_text("run.json", r'"complete": *true')
        yield job, lambda: os.read(pipe, 1 << 20)


# ---- Endings that take ten seconds to notice. They wait side by side, behind the quick tests. ----

def frozen_driver(folder):
    with cluster_job(THREE_HOSTS, PATIENT, folder) as job:
        job.await_round()
        job.send(signal.SIGSTOP, job.ranks[2][:1])
        return job.finish()


def frozen_host(folder):
    """Its peers' copies time out before it is missed."""
    with cluster_job(Layout(hosts=2, rate=50, ranks_per_host=2), LONG, folder) as job:
        job.await_round()
        job.send(signal.SIGSTOP, job.ranks[2] + job.ranks[3])
        return job.finish()


def frozen_rank_zero(folder):
    with cluster_job(THREE_HOSTS, PATIENT, folder) as job:
        job.await_round()
        job.send(signal.SIGSTOP, job.ranks[0])
        return job.finish()


def vanished_host(folder):
    with cluster_job(THREE_HOSTS, PATIENT, folder) as job:
        job.await_round()
        for link in (CONTROL, FABRIC):
            execute(job.cluster.on_host(2, ["ip", "link", "set", link, "down"]))
        job.send(signal.SIGKILL, job.ranks[2])
        assert wait_until(lambda: not any(map(is_running, job.everyone)), PROMPTLY)
        # mpirun itself would wait for its daemon on that host until TCP gives up.
        time.sleep(1)
        kill_all([job.launcher, *descendants(job.cluster.holder_pid)])
        return job.finish()


def killed_under_a_lenient_launcher(folder):
    with cluster_job(THREE_HOSTS, PATIENT, folder, ["--enable-recovery"]) as job:
        job.await_round()
        job.send(signal.SIGKILL, job.ranks[1][:1])
        return job.finish()


def frozen_in_set_up(folder):
    with local_job(3, QUICK, folder, freezing_in("posix_spawn", 2, folder.parent)) as job:
        assert wait_until(lambda: len(job.find_ranks()) == 3, HANG_SECONDS)
        return job.finish()


def frozen_after_the_last_round(folder):
    with blocked_on_output(3, folder) as (job, unblock):
        job.send(signal.SIGSTOP, job.ranks[2])
        unblock()
        return job.finish()


def frozen_while_mpi_ends(folder):
    with local_job(2, QUICK, folder, freezing_in("MPI_Finalize", 1, folder.parent)) as job:
        job.await_text("run.json", "complete")
        return job.finish()


def slow_reader(folder):
    with blocked_on_output(2, folder) as (job, unblock):
        time.sleep(OUTLAST)
        unblock()
        return job.finish()


def suspended(folder):
    arguments = ["-b", "256K", "-t", "mesh_write", "--timeout", "4"]
    with cluster_job(THREE_HOSTS, arguments, folder) as job:
        job.await_round()
        job.send(signal.SIGSTOP, job.everyone)
        time.sleep(OUTLAST)
        job.send(signal.SIGCONT, job.everyone)
        return job.finish()


@pytest.fixture(scope="module", autouse=True)
def waiting(request, tmp_path_factory):
    """Starts the scenario of every selected test."""
    scenarios = [item.callspec.params["run"] for item in request.session.items
                 if item.module is request.module and "run" in item.fixturenames]
    with ThreadPoolExecutor(len(scenarios) or 1) as pool:
        yield {scenario: pool.submit(scenario, tmp_path_factory.mktemp(scenario.__name__) / "run")
               for scenario in scenarios}


@pytest.fixture
def run(request, waiting):
    return waiting[request.param].result()


def after(scenario):
    return pytest.mark.parametrize("run", [scenario], indirect=True)


# ---- Signals ----

@pytest.mark.sanitize
@pytest.mark.parametrize("name, whom, where", [
    ("SIGINT", lambda job: job.ranks[0][:1], ""),
    ("SIGHUP", lambda job: job.ranks[2][:1], f" at rank 2 on {HOST}"),
    ("SIGTERM", lambda job: job.everyone, ""),
    ("SIGUSR1", lambda job: [job.launcher], ""),
], ids=["rank 0", "another rank", "all with their workers", "passed on by the launcher"])
def test_a_signal_ends_the_job_in_good_order(name, whom, where, folder):
    with local_job(3, LONG, folder) as job:
        job.await_round()
        job.send(getattr(signal, name), whom(job))
        run = job.finish()
    assert_ended(run, f"interrupted by {name}{where}")
    assert "MPI_ABORT" not in run.outcome.stderr


def test_ctrl_c_with_no_launcher_does_not_kill_the_workers_first(double, folder):
    machine = on_double("hgx8 --gpus 4 --ranks-per-host 0")[:-1]
    with job_of([*machine, "--exec", "setsid", str(MESHBW), "-b", "1"], folder) as job:
        job.await_round()
        assert len(job.ranks[0]) == 5
        os.killpg(job.ranks[0][0], signal.SIGINT)
        assert_ended(job.finish(), "interrupted by SIGINT")


def test_a_second_ctrl_c_ends_a_rank_that_is_blocked(folder):
    with blocked_on_output(2, folder) as (job, _):
        driver = job.ranks[0][0]
        job.send(signal.SIGINT, [driver])
        time.sleep(0.5)
        assert is_running(driver)
        job.send(signal.SIGINT, [driver])
        outcome = job.finish().outcome
    assert (outcome.status, outcome.messages[0]) == (3, "meshbw: stopped at once by SIGINT")


def test_a_signal_in_set_up_writes_nothing(folder):
    # Rank 1 is late, so rank 0 is still waiting for MPI to start.
    with local_job(2, QUICK, folder, on_rank(1, "sleep 600")) as job:
        def takes_signals():
            ranks = job.find_ranks()
            return ranks and len(os.listdir(f"/proc/{ranks[0][0]}/task")) > 1

        assert wait_until(takes_signals, HANG_SECONDS)
        job.send(signal.SIGTERM, job.ranks[0])
        outcome = job.finish().outcome
    assert (outcome.status, outcome.messages) == (3, ["meshbw: stopped at once by SIGTERM"])
    assert not folder.exists()


def test_a_hangup_under_nohup_is_ignored(folder):
    with local_job(2, [*QUICK, "-t", "mesh_read"], folder, NOHUP) as job:
        job.await_text("run.json", "complete")
        job.send(signal.SIGHUP, job.everyone)
        run = job.finish()
    assert (run.outcome.messages, run.json["complete"]) == ([], True)


# ---- Output ----

def test_a_reader_that_has_gone_does_not_cost_the_run(folder):
    pipe = folder.with_name("pipe")
    os.mkfifo(pipe)
    with local_job(2, QUICK, folder, on_rank(0, f"exec 3<>{pipe} >{pipe} 2>&1 3<&-")) as job:
        run = job.finish()
    assert (run.outcome.status, run.outcome.stdout, run.json["complete"]) == (0, "", True)


def test_a_full_disk_ends_the_job_and_keeps_whole_rows(namespaces, tmp_path):
    mount = f"mount -t tmpfs -o size=1m tmpfs {tmp_path} && echo && exec sleep {HANG_SECONDS}"
    with started(["unshare", "--mount", "sh", "-c", mount]) as holder:
        assert holder.stdout.readline() == "\n"
        disk = Path(f"/proc/{holder.pid}/root{tmp_path}")
        with local_job(4, LONG, disk / "run") as job:
            job.await_round()
            with pytest.raises(OSError, match="No space left"):
                (disk / "filler").write_bytes(bytes(1 << 20))
            run = job.finish()
        assert run.outcome.status == 3
        assert ["No space left on device" in message for message in run.outcome.messages] == [True]
        assert_kept(run)


# ---- What the waiting scenarios did ----

@after(frozen_driver)
def test_a_frozen_driver_is_named_whatever_the_timeout(namespaces, run):
    assert_ended(run, "rank 2 on n2 stopped answering")


@after(frozen_host)
def test_a_frozen_host_is_named_and_no_link_is_blamed(namespaces, run):
    # Either of its ranks, or both, may be in the round.
    found = re.search("rank [23] on n1 stopped answering(, as did 1 more there)?",
                      run.outcome.stderr)
    assert found, run.outcome.stderr
    assert_ended(run, found[0])


@after(frozen_rank_zero)
def test_a_frozen_rank_zero_is_named_by_its_deputy(namespaces, run):
    assert_ended(run, "rank 0 on n0 stopped answering", stored=False)


@after(vanished_host)
def test_a_host_that_vanishes_is_named(namespaces, run):
    assert_ended(run, "rank 2 on n2 stopped answering", status=None)


@after(killed_under_a_lenient_launcher)
def test_a_killed_rank_ends_the_job_where_the_launcher_does_not(namespaces, run):
    assert_ended(run, "rank 1 on n1 stopped answering", status=None)


@after(frozen_in_set_up)
def test_a_rank_that_freezes_in_set_up_is_named_and_nothing_is_written(run):
    assert run.outcome.messages == [f"meshbw: rank 2 on {HOST} stopped answering"]
    assert run.outcome.status in (2, 3) and run.outcome.seconds < PROMPTLY
    assert not run.folder.exists()


@after(frozen_after_the_last_round)
def test_a_rank_that_freezes_after_the_last_round_is_named(run):
    assert run.outcome.messages == [f"meshbw: rank 2 on {HOST} stopped answering"]
    assert run.outcome.status != 0
    assert_full_mesh(run, ["mesh_write"], 3)


@after(frozen_while_mpi_ends)
def test_a_rank_that_freezes_while_mpi_ends_does_not_hang_the_job(run):
    assert run.outcome.messages == ["meshbw: a rank stopped answering while MPI was ending"]
    assert run.outcome.status != 0
    assert_full_mesh(run, ["mesh_write"], 2)


@after(slow_reader)
def test_a_rank_zero_that_waits_for_a_pipe_is_not_taken_for_frozen(run):
    assert (run.outcome.status, run.outcome.messages) == (0, [])


@after(suspended)
def test_a_job_that_is_suspended_and_continued_blames_nothing(namespaces, run):
    assert run.outcome.messages == []
    assert_full_mesh(run, ["mesh_write"], 3)


# ---- Racing the launcher's SIGKILL ----

@pytest.mark.parametrize("transport", ["ucx", "mpi"])
def test_ctrl_c_at_the_launcher_stores_the_run(namespaces, transport, folder):
    with cluster_job(THREE_HOSTS, [*LONG, "--transport", transport], folder) as job:
        job.await_round()
        job.send(signal.SIGINT, [job.launcher])
        assert_ended(job.finish(), "interrupted by SIGTERM", status=None)


@pytest.mark.parametrize("rank, message", [
    (0, "rank 0 on n0 stopped answering"),
    (2, "rank 2 on n2 stopped answering, and the job got SIGTERM"),
])
def test_a_killed_rank_is_named_before_the_launcher_ends_all(namespaces, rank, message, folder):
    with cluster_job(THREE_HOSTS, LONG, folder) as job:
        job.await_round()
        job.send(signal.SIGKILL, job.ranks[rank][:1])
        assert_ended(job.finish(), message, status=None, stored=rank != 0)
