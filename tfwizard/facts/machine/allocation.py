"""What a cluster's scheduler has granted to this job. Many enforce it with neither control groups nor affinity."""

import os

#: Those of Slurm, PBS, Grid Engine and LSF. The first that is set is the most exact.
_CORES = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "PBS_NUM_PPN", "NCPUS", "NSLOTS", "LSB_DJOB_NUMPROC")
_JOB_IDS = ("SLURM_JOB_ID", "PBS_JOBID", "JOB_ID", "LSB_JOBID")


def _number(name: str) -> int:
    value = os.environ.get(name, "").strip()
    return int(value) if value.isdecimal() else 0


def cores() -> list[int]:
    """The limit, if there is one."""
    # Other programs use names such as NCPUS too.
    has_job = any(name in os.environ for name in _JOB_IDS)
    return [_number(name) for name in _CORES if _number(name) and (has_job or name.startswith("SLURM_"))][:1]


def memory() -> list[int]:
    """The limit in bytes, if there is one. Slurm's 0 means all that the node has."""
    megabytes = _number("SLURM_MEM_PER_NODE") or _number("SLURM_MEM_PER_CPU") * sum(cores())
    return [megabytes << 20] if megabytes else []
