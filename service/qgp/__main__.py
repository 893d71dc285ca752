"""`python -m qgp` is the `qgp` command."""

from qgp.cli import main

if __name__ == "__main__":
    main()
