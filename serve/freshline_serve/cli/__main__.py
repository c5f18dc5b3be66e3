import sys

from freshline_serve.cli import main

sys.exit(main())
