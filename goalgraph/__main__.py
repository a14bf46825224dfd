"""`python -m goalgraph` is the `goalgraph` command."""

import sys

from goalgraph.cli.main import main

sys.exit(main())
