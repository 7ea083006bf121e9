"""Serve tasks to OpenEnv's clients. openenv_client.py is one.

pip install '.[openenv]'
python examples/openenv_server.py SOURCE 8000
"""

import sys

import uvicorn

import soundstage
from soundstage.adapters.openenv import create_app

source, port = sys.argv[1:]
uvicorn.run(create_app(soundstage.load(source).tasks(count=8)), host="127.0.0.1", port=int(port))
