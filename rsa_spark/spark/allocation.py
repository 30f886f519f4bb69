"""The cores and memory that this process may use, which may be a small share of its host's."""

import os
from dataclasses import dataclass
from typing import Any

_MEMORY_SHARE = 0.7


@dataclass(frozen=True)
class Allocation:
    """Cores, and memory in bytes."""

    cores: int
    memory: int


@dataclass(frozen=True)
class WorkerNeeds:
    """What limits a job's Python workers on one machine, besides its cores."""

    memory: int = 1  # of each, in bytes
    most: int | None = None  # that the machine's GPUs can serve


def find_allocation(gateway: Any) -> Allocation:
    """Ask Spark's Java, which knows a container's limits and the process's CPU affinity.

    Slurm's variables count too, because a site need not enforce its allocations.
    """
    java = gateway.jvm.java.lang
    # Through the public interface, as the class behind it is closed to py4j.
    interface = java.Class.forName("com.sun.management.OperatingSystemMXBean")
    method = interface.getMethod("getTotalPhysicalMemorySize", gateway.new_array(java.Class, 0))
    system = java.management.ManagementFactory.getOperatingSystemMXBean()
    memory = method.invoke(system, gateway.new_array(java.Object, 0))
    cores = java.Runtime.getRuntime().availableProcessors()

    cores = min(cores, _slurm("CPUS_PER_TASK") or _slurm("CPUS_ON_NODE") or cores)
    megabytes = _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * cores
    return Allocation(cores, min(memory, megabytes * 2**20 or memory))


def local_master(needs: WorkerNeeds, allocation: Allocation) -> str:
    """Use every core, unless a copy of the encoder on each would crowd the memory or the GPUs."""
    fitting = int(_MEMORY_SHARE * allocation.memory) // needs.memory
    return f"local[{max(min(fitting, allocation.cores, needs.most or fitting), 1)}]"


def _slurm(name: str) -> int:
    return int(os.environ.get(f"SLURM_{name}") or 0)
