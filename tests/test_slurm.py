"""srun and the sbatch template, on a real Slurm of two nodes with modelled GPUs."""

import os
import shlex
import signal
from contextlib import ExitStack

import pytest

from tests.checks import QUICK, assert_full_mesh, assert_modelled, assert_refused
from tests.cluster.command import MESHBW, ROOT
from tests.cluster.network import CONTROL
from tests.harness import HANG_SECONDS, NO_GPUS, Run, execute, measure, started
from tests.jobs import job_of, wait_until
from tests.launchers.libraries import mpich, open_mpi_5
from tests.launchers.outcomes import assert_ended_early, measure_to_a_verdict
from tests.launchers.page import from_the_manual
from tests.launchers.site import GPUS, HOSTS, MODEL
from tests.launchers.slurm import make_slurm

ON_GPUS = ["-t", "mesh_write_ce", "-b", "64K"]
TWO_TASKS = "--mpi=pmix --nodes=1 --ntasks=2 --overcommit"


@pytest.fixture(scope="module")
def slurm(namespaces, double, obtain):
    with ExitStack() as stack:
        yield obtain(stack.enter_context, make_slurm())


@pytest.fixture
def srun(slurm):
    """Builds a command line. The next test finds the nodes idle."""
    yield lambda options, *words: slurm.command(["srun", *options.split(), *map(str, words)])
    assert wait_until(slurm.is_idle, HANG_SECONDS)


def places(run):
    return [(endpoint["host"], endpoint["device"]) for endpoint in run.json["endpoints"]]


def in_batch_job(slurm, launcher, folder):
    script = shlex.join([*launcher, str(MESHBW), *ON_GPUS, "-o", str(folder)])
    return Run(execute(slurm.command(["sbatch", "--wait", "--nodes=2", "--gpus-per-node=2",
                                      f"--output={folder}.out", f"--wrap={script}"])), folder)


def test_the_template_measures_every_gpu_of_its_nodes(slurm, tmp_path):
    """Where Slurm confines devices, a step has only the GPUs that SLURM_STEP_GPUS lists."""
    wrapper = tmp_path / "wrapper"
    wrapper.write_text(f'#!/bin/sh\nCUDA_VISIBLE_DEVICES=$SLURM_STEP_GPUS exec {MESHBW} "$@"\n')
    wrapper.chmod(0o755)
    sbatch, *arguments = from_the_manual("sbatch").split()
    outcome = execute(slurm.command(["env", f"--chdir={ROOT}", f"MESHBW={wrapper}", sbatch,
                                     "--wait", "--parsable", f"--chdir={tmp_path}", *arguments,
                                     "-b", "64K"]))
    name = f"meshbw-{outcome.stdout.strip()}"
    run = Run(outcome, tmp_path / name)
    assert_full_mesh(run, ["mesh_write_ce"], HOSTS * GPUS)
    assert_modelled(MODEL, run.cells)
    assert "Verdict: pass" in (tmp_path / f"{name}.out").read_text()


def test_the_manuals_srun_measures_every_gpu(srun, tmp_path):
    options = from_the_manual("srun").removeprefix("srun")
    outcome = execute(srun(f"--chdir={tmp_path} {options}", *ON_GPUS))
    assert_full_mesh(Run(outcome, tmp_path / "rack7"), ["mesh_write_ce"], HOSTS * GPUS)


def test_the_template_fails_when_meshbw_does(slurm, tmp_path):
    execute(slurm.command(["sbatch", "--wait", f"--chdir={tmp_path}",
                           str(ROOT / "scripts/jobs/meshbw.sbatch"), "--no-such-option"]), status=2)
    assert "--no-such-option" in next(tmp_path.glob("meshbw-*.out")).read_text()


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs a core for another job")
def test_a_job_keeps_to_the_cores_and_gpus_that_another_leaves(srun, folder):
    share = "--mpi=pmix --nodelist=n0 --ntasks=1 --cpus-per-task=1 --gpus=2 --cpu-bind=threads"
    show_cores = "awk '/Cpus_allowed_list/ {print $2}' /proc/self/status"
    with started(srun(share, "sh", "-c", f"{show_cores}; until [ -e {folder}.done ]; "
                      "do sleep 0.2; done")) as other:
        theirs = other.stdout.readline().strip()
        run = measure(srun(share, "sh", "-c", f'{show_cores}; exec "$@"', "sh", MESHBW, *ON_GPUS),
                      folder)
        folder.with_suffix(".done").touch()
        other.wait()
    ours = run.outcome.stdout.split()[0]
    assert ours.isdigit() and ours != theirs
    assert [endpoint["cpus"] for endpoint in run.json["endpoints"]] == [ours, ours]
    assert places(run) == [("n0", "gpu2"), ("n0", "gpu3")]
    assert_full_mesh(run, ["mesh_write_ce"], 2)


def test_gpus_per_task_is_refused_with_a_fix_that_works(srun, folder):
    assert_refused(srun(f"{TWO_TASKS} --gpus-per-task=1", MESHBW, *ON_GPUS), folder,
                   "cannot see each other's GPUs", "--gpus-per-node")
    run = measure(srun(f"{TWO_TASKS} --gpus-per-node=2", MESHBW, *ON_GPUS), folder)
    assert_full_mesh(run, ["mesh_write_ce"], 2)
    assert {cell.path for cell in run.cells} == {"nvlink"}


def test_a_job_that_sees_more_gpus_than_it_was_given_is_refused(srun, folder):
    """Slurm 22.05 does this by itself under --gpu-bind=none."""
    assert_refused(srun(f"{TWO_TASKS} --gpus-per-node=2", "env", "--unset=CUDA_VISIBLE_DEVICES",
                        MESHBW, *ON_GPUS), folder, "4 GPUs are visible on n0", "gave the job 2")


@pytest.mark.parametrize("library, interface", [(mpich, "pmi2"), (open_mpi_5, "pmix")])
def test_srun_starts_the_other_libraries(srun, obtain, library, interface, folder):
    run = measure_to_a_verdict(
        srun(f"--mpi={interface} --nodes=2", *NO_GPUS, f"UCX_NET_DEVICES={CONTROL}",
             "UCX_TLS=tcp,self", obtain(library).program, *QUICK), folder)
    assert_full_mesh(run, ["mesh_write"], 2)
    assert places(run) == [("n0", "mem0"), ("n1", "mem0")]


@pytest.mark.parametrize("library", [mpich, open_mpi_5])
def test_tasks_that_mpi_did_not_join_are_refused(srun, obtain, library, folder):
    assert_refused(srun("--mpi=none --nodes=2", obtain(library).program, *QUICK), folder,
                   "started 2 ranks", "--mpi=")


def test_tasks_with_no_mpi_each_answer_for_themselves(srun):
    assert execute(srun("--mpi=none --nodes=2", MESHBW, "--version")).stdout.count("meshbw") == 2
    assert execute(srun("--mpi=pmix --nodes=2", MESHBW, "--version")).stdout.count("meshbw") == 1


def test_one_process_in_a_batch_script_of_many_tasks_runs_alone(slurm, folder):
    assert places(in_batch_job(slurm, [], folder)) == [("n0", "gpu0"), ("n0", "gpu1")]


def test_mpirun_in_a_batch_script_takes_its_nodes_and_gpus(slurm, folder):
    run = in_batch_job(slurm, ["mpirun", "--allow-run-as-root", "--map-by", "ppr:1:node",
                               "--bind-to", "none"], folder)
    assert places(run) == [(host, gpu) for host in ("n0", "n1") for gpu in ("gpu0", "gpu1")]


@pytest.mark.parametrize("end, message", [
    (lambda slurm, job: execute(slurm.command(["scancel", "--name=long"])),
     "interrupted by SIGTERM"),
    (lambda slurm, job: job.send(signal.SIGKILL, job.ranks[1][:1]),
     "rank 1 on n1 stopped answering"),
], ids=["scancel", "a rank dies"])
def test_a_job_that_ends_early_keeps_its_rounds(slurm, srun, end, message, folder):
    command = srun("--mpi=pmix --nodes=2 --gpus-per-node=2 --job-name=long", MESHBW, *ON_GPUS,
                   "--duration", "10m")
    with job_of(command, folder, slurm.site.cluster) as job:
        job.await_round()
        end(slurm, job)
        run = job.finish()
    assert_ended_early(run, message)
