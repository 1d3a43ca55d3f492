import sys

from boostlib.cli import main

sys.exit(main())
