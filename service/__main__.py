"""`python -m service` is the `deixis` command."""

from deixis.service.cli import main

if __name__ == "__main__":
    main()
