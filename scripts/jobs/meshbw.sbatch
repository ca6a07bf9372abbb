#!/bin/bash
# Measures whole nodes: sbatch --nodes 18 meshbw.sbatch [MESHBW_OPTION...]
# The run goes to meshbw-JOBID, on the job's first node. The job's exit status is meshbw's.
#
# MESHBW names the program, if it is not in PATH. SLURM_MPI_TYPE=pmi2 is for MPICH.
#SBATCH --job-name=meshbw
#SBATCH --output=meshbw-%j.out
#SBATCH --time=30
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --ntasks-per-node=1

# One rank tests all of its node's devices, and binds a worker near each of them.
# A step does not inherit the GPUs that came with --exclusive, so it asks for them.
exec srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpu-bind=none \
    ${SLURM_GPUS_ON_NODE:+"--gpus-per-node=$SLURM_GPUS_ON_NODE"} \
    "${MESHBW:-meshbw}" -o "meshbw-$SLURM_JOB_ID" "$@"
