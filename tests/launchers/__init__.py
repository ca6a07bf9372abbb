"""Other MPI libraries, Slurm and sshd, for tests that start meshbw as a site would."""
