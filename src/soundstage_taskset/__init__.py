"""verifiers finds a taskset only as a top-level package: `vf-eval soundstage-taskset`."""

from soundstage.adapters.verifiers import SoundstageHarness, SoundstageTaskset

__all__ = ["SoundstageHarness", "SoundstageTaskset"]
