"""Write tasks as a Harbor dataset.

python examples/harbor_export.py SOURCE dataset
harbor run --path dataset --agent oracle
"""

import sys

import soundstage
from soundstage.adapters import harbor

source, directory = sys.argv[1:]
for folder in harbor.export(soundstage.load(source).tasks(count=8), directory):
    print(folder)
