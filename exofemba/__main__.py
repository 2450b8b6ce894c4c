"""`python -m exofemba`."""

from exofemba.cli import main

if __name__ == "__main__":
    main()
