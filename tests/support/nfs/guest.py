"""A QEMU guest with an NFS server and two clients. It is emulated, and has no network device."""

import contextlib
import os
import shlex
import subprocess
import threading
from pathlib import Path

from support.program import BUILD, ENVIRONMENT

KIT = os.environ.get("DISTCOMPUTE_NFS_GUEST")  # a folder that prepare.sh has filled
PATIENCE_SECONDS = 900

SETTINGS = ENVIRONMENT | {
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_orte_execute_quiet": "0",
    "OMPI_MCA_plm_rsh_agent": "/scripts/remote-shell",
    "OMPI_MCA_plm_rsh_no_tree_spawn": "1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMP_NUM_THREADS": "1",
}


class Guest:
    def __init__(self, process, exchange):
        self.process, self.exchange = process, exchange

    def answer(self):
        """The guest's next word to us. One that takes too long is ended."""
        console = []
        watchdog = threading.Timer(PATIENCE_SECONDS, self.process.kill)
        watchdog.start()
        try:
            for line in self.process.stdout:
                if line.startswith("guest: "):
                    return line.split()[1]
                console.append(line)
        finally:
            watchdog.cancel()
        raise AssertionError("the guest has ended:\n" + "".join(console))

    def run(self, mount, name, script):
        """Runs bash in a new folder on /mnt/MOUNT, and returns a copy from the server's disk."""
        name = f"{name}-{mount}"
        settings = shlex.join(f"{key}={value}" for key, value in SETTINGS.items())
        (self.exchange / f"{name}.sh").write_text(
            f"export {settings}\nsource /scripts/case.sh {mount} {name}\n{script}\n"
        )
        print(name, file=self.process.stdin, flush=True)
        assert self.answer() == "0", (self.exchange / f"{name}.log").read_text()
        return self.exchange / name


@contextlib.contextmanager
def booted(exchange):
    kit = Path(KIT).resolve()
    shares = {
        "usr": "/usr",
        "etc": "/etc",
        "tools": kit / "tools",
        "scripts": Path(__file__).parent,
        "build": BUILD.resolve(),
        "exchange": exchange,
    }
    command = ["qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", "2048"]
    command += ["-nodefaults", "-nic", "none", "-display", "none", "-serial", "stdio", "-no-reboot"]
    command += ["-kernel", kit / "vmlinuz", "-initrd", kit / "initrd.cpio"]
    command += ["-append", "console=ttyS0 quiet panic=-1 mitigations=off norandmaps"]
    for tag, path in shares.items():
        access = "" if path == exchange else ",readonly=on"
        path = str(path).replace(",", ",,")
        options = f"security_model=none,multidevs=remap{access}"
        command += ["-virtfs", f"local,path={path},mount_tag={tag},{options}"]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        try:
            guest = Guest(process, exchange)
            assert guest.answer() == "ready"
            yield guest
        finally:
            process.kill()
