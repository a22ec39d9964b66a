"""`python -m gpulp`, which is the same as `gpulp`."""

from gpulp.cli import main

if __name__ == "__main__":
    main()
