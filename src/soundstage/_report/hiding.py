"""Where `Hider` used to be."""

from soundstage._captures.scrub.hiding import HIDDEN, Hider

__all__ = ["HIDDEN", "Hider"]
