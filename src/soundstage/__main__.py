import sys

from soundstage._cli.main import main

sys.exit(main())
