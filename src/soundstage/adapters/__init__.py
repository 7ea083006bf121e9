"""Tasks in the form that training frameworks take. docs/training.md is the manual.

The names here need no extra. Each of the modules `openenv`, `verifiers`, `inspect_ai` and `ray` imports its framework;
`harbor` only writes files.
"""

from soundstage.adapters._formats import anthropic_tools, openai_tools
from soundstage.adapters._rollout import INSTRUCTIONS, Rollout, summary
from soundstage.adapters._toolbox import Result

__all__ = ["INSTRUCTIONS", "Result", "Rollout", "anthropic_tools", "openai_tools", "summary"]
