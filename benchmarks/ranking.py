"""The result of a race, and the table that ranks them."""

import math
from dataclasses import dataclass

from benchmarks.harness import FIT_FLOOR, Job, best_times, duration

GOAL, MET = 2, "meet the goal"
HEADER = "| Job | pyda | Peer's time over pyda's | Floor |\n|---|---|---|---|"


def times(ratio: float) -> str:
    """Rounded down, so that a job short of the goal never reads as having met it."""
    digits = 0 if ratio >= 10 else 1 if ratio >= 1 else 2
    return f"{math.floor(ratio * 10**digits) / 10**digits:.{digits}f}x"


@dataclass(frozen=True)
class Result:
    """Best times in seconds."""

    name: str
    pyda: float
    peers: dict[str, float]
    floor: tuple[str, float] | None

    @classmethod
    def of(cls, job: Job, budget: float) -> "Result":
        floors = [job.floor[1]] if job.floor else []
        ours, *others = best_times([job.pyda, *job.peers.values(), *floors], budget)
        floor = (job.floor[0], others.pop()) if job.floor else None
        return cls(job.name, ours, dict(zip(job.peers, others, strict=True)), floor)

    @property
    def fastest_peer(self) -> float:
        return min(self.peers.values(), default=math.inf)

    @property
    def lead(self) -> float:
        return self.fastest_peer / self.pyda

    @property
    def standing(self) -> str:
        if not self.peers:
            return "have no peer"
        if self.lead >= GOAL:
            return MET
        if self.floor and self.fastest_peer / self.floor[1] < GOAL:
            return "are stopped by a floor"
        return "miss the goal with no floor shown"

    def row(self) -> str:
        ranked = sorted(self.peers.items(), key=lambda peer: peer[1])
        peers = ", ".join(f"{name} {times(seconds / self.pyda)}" for name, seconds in ranked)
        floor = ""
        if self.floor and (self.standing != MET or self.floor[0] == FIT_FLOOR):
            name, seconds = self.floor
            floor = f"{self.pyda / seconds:.1f} times {name}"
            if self.lead < GOAL:
                floor += f", which allows {times(self.fastest_peer / seconds)}"
        return f"| {self.name} | {duration(self.pyda)} | {peers} | {floor} |"


def ranked_table(results: list[Result]) -> str:
    """The worst ratio first."""
    rows = [result.row() for result in sorted(results, key=lambda result: result.lead)]
    return "\n".join([HEADER, *rows])
