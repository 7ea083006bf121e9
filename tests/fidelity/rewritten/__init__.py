"""The corpus in disguise. A learner that goes by structure, not by names that it has met, should score the same."""
