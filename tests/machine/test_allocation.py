import pytest

from tfwizard.machine import host


@pytest.mark.parametrize(
    ("variables", "cores", "gigabytes"),
    [
        ({"SLURM_CPUS_PER_TASK": "4", "SLURM_CPUS_ON_NODE": "8", "SLURM_MEM_PER_NODE": "2048"}, [4], [2]),
        ({"SLURM_CPUS_ON_NODE": "8", "SLURM_MEM_PER_CPU": "1024"}, [8], [8]),
        ({"SLURM_CPUS_ON_NODE": "8", "SLURM_MEM_PER_NODE": "0"}, [8], []),
        ({"PBS_JOBID": "1", "NCPUS": "3"}, [3], []),
        ({"NCPUS": "3"}, [], []),
        ({"SLURM_CPUS_PER_TASK": "many"}, [], []),
    ],
)
def test_a_schedulers_variables_give_the_limits(monkeypatch, variables, cores, gigabytes):
    monkeypatch.setattr("os.environ", variables)
    assert (host.allocated_cores(), [size >> 30 for size in host.allocated_memory()]) == (cores, gigabytes)


def test_the_host_has_only_what_its_job_was_granted(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "512")
    found = host.describe()
    assert (found.cores, found.memory_gb, found.evidence) == (1, 0.5, "the job's allocation")
