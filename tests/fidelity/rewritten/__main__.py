import importlib
import sys
from pathlib import Path

# Run as a folder, which Python puts on the path in place of tests/.
sys.path[0] = str(Path(__file__).resolve().parents[2])
sys.exit(importlib.import_module("fidelity.rewritten.cli").main())
