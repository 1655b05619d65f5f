"""`python -m eckart` is the command `eckart`."""

from eckart.cli.main import main

if __name__ == "__main__":
    main(prog_name="eckart")
