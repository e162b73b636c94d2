"""Other coding agents as workers: under the same contract, in the sandbox, and metered."""

from agents.outside.worker import OutsideWorker, outside_worker

__all__ = ["OutsideWorker", "outside_worker"]
