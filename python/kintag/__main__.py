"""`python -m kintag`."""

from kintag.cli import main

main()
