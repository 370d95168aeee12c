import sys

from rnaverdict.cli import main

sys.exit(main())
