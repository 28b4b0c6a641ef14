"""What each route between cards needs to run on one host."""

import importlib.util
import os
from pathlib import Path

import pytest

# NCCL refuses ranks that share a card, unless each poses as a host. It then uses sockets.
OWN_HOST = ("sh", "-c", 'NCCL_HOSTID=rank$OMPI_COMM_WORLD_RANK exec "$@"', "sh")


def nccl_wrapper():
    """Finds the library of NVIDIA's wheel too."""
    nvidia = importlib.util.find_spec("nvidia")
    folders = (
        [Path(folder, "nccl/lib") for folder in nvidia.submodule_search_locations] if nvidia else []
    )
    path = os.pathsep.join([*map(str, folders), os.environ.get("LD_LIBRARY_PATH", "")])
    return ("env", "NCCL_SOCKET_IFNAME=lo", f"LD_LIBRARY_PATH={path}", *OWN_HOST)


def wrapper_for(route):
    return nccl_wrapper() if route == "nccl" else ()


def is_missing(stderr):
    return "needs an MPI that takes GPU memory" in stderr or "NCCL does not load" in stderr


def skip_if_missing(stderr):
    if is_missing(stderr):
        pytest.skip(stderr.strip())
