import sys

from cteflow_nb.cli import main

if __name__ == "__main__":
    sys.exit(main())
