"""Whole commands, each beside a script that does the same job."""

from paths import Race, row
from workload import kintag_command, python_command


@row("`kintag --help`", peer="Python importing click", covers=[], sizes={"nothing": None})
def start_up(_):
    return Race(kintag_command("--help"), python_command("-c", "import click"))
