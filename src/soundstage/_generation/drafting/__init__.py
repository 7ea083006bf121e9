"""The calls that vary a draft's starting state. Stored tasks and snapshots name such a state by its seed alone, so
what comes of a seed must never change. Nothing else may build on this.
"""
