"""`exofemba validate`, with the same options."""

import sys

from exofemba.cli import main

if __name__ == "__main__":
    main(["validate", *sys.argv[1:]])
