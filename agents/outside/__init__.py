"""This package runs other coding agents as workers: under a contract, sandboxed and metered."""

from agents.outside.worker import OutsideWorker, outside_worker

__all__ = ["OutsideWorker", "outside_worker"]
