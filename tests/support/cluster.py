"""A real SLURM of two nodes, and a copy of jobs/ with a site file for it."""

import contextlib
import json
import re
import shlex
import shutil

from support.program import BUILD, ROOT
from support.sandbox import sandbox, wait_for

PROGRAM = BUILD / "distcompute"
ENDED = ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT")


class Job:
    def __init__(self, cluster, number, log):
        self.cluster, self.number, self.log_file = cluster, number, cluster.work / log

    def show(self):
        text = self.cluster.run("scontrol", "show", "job", self.number).stdout
        return dict(re.findall(r"(\w+)=(\S*)", text))

    def log(self):
        return self.log_file.read_text() if self.log_file.exists() else ""

    def wait(self):
        """Its exit code, and how often it was requeued."""
        wait_for(lambda: self.show()["JobState"] in ENDED)
        fields = self.show()
        print(self.log())
        return int(fields["ExitCode"].split(":")[0]), int(fields["Restarts"])

    def wait_for_file(self, name):
        wait_for(lambda: (self.cluster.work / name).exists() or self.show()["JobState"] in ENDED)
        assert (self.cluster.work / name).exists(), self.log()


class Cluster:
    def __init__(self, machine, folder):
        self.machine = machine
        self.work = folder / "work"
        self.jobs = folder / "my $(jobs)"
        self.work.mkdir()
        shutil.copytree(ROOT / "jobs", self.jobs)
        with (self.jobs / "site.sh").open("a") as site:
            site.write(
                f"export REAL_PROGRAM={shlex.quote(str(PROGRAM))}\n"
                f"DISTCOMPUTE_PROGRAM={shlex.quote(str(ROOT / 'tests/support/slurm/endless.sh'))}\n"
                "DISTCOMPUTE_MAX_REQUEUES=1\n"
                "export SBATCH_PARTITION=other\n"
            )

    def run(self, *command, **how):
        return self.machine.run(*command, **{"cwd": self.work} | how)

    def sbatch(self, *arguments, name="slurm", wrapper=()):
        number = self.run(*wrapper, "sbatch", "--parsable", *arguments).stdout.strip()
        return Job(self, number, f"{name}-{number}.out")

    def submit(self, script, *arguments, options=()):
        name = script.removesuffix(".sbatch")
        return self.sbatch(*options, self.jobs / script, *arguments, name=name)

    def wrap(self, line, *options):
        return self.sbatch(*options, "--wrap", line)

    def array_task(self, job, task):
        name = f"{job.number}_{task}"
        return Job(self, name, job.log_file.name.replace(job.number, name))

    def has_step(self, job):
        """Whether a step of srun's runs, beside the batch script."""
        steps = self.run("squeue", "--steps", "--noheader", "--format=%i", "--jobs", job.number)
        return re.search(r"\.\d", steps.stdout)

    def record(self, folder):
        return json.loads((self.work / folder / "record.json").read_text())


@contextlib.contextmanager
def two_nodes(folder):
    with sandbox("slurmctld", "slurmd", "sbatch", "munged") as machine:
        machine.environment |= {
            "SLURM_CONF": str(folder / "slurm.conf"),
            "PROGRAM": str(PROGRAM),
            "SLURM_PMIX_FENCE": "ring",  # for a plain srun, as docs/clusters.md says
            # Open MPI's shared memory cannot tell two nodes on one host apart.
            "OMPI_MCA_btl": "self,tcp",
            "OMPI_MCA_btl_tcp_if_include": "lo",
            "OMPI_MCA_oob_tcp_if_include": "lo",
        }
        machine.run(ROOT / "tests/support/slurm/cluster.sh", folder)
        yield Cluster(machine, folder)
