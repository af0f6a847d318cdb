"""A Dask cluster across hosts, each of which is a network namespace. It needs Linux and root.

The hosts are joined by a bridge in a namespace of its own, and reach nothing else. They share the
photos and the downloaded encoder, but each has its own working folder and cache.
"""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from subprocess import PIPE

import pytest

from drawings import draw_collection
from kintag.features.cache import FeatureCache

SCHEDULER = "tcp://192.0.2.1:8786"  # In a range that is kept for examples.
PHOTOS = 96


class Host:
    """A network namespace, and the processes in it. They end with `stack`."""

    def __init__(self, folder, stack):
        folder.mkdir()
        self.folder, self.stack, self.address = folder, stack, None
        # The namespace lasts as long as `cat`, and exists once the empty line has come.
        self.keeper = self._own(["unshare", "--net", "sh", "-c", "echo; exec cat"], PIPE, PIPE)
        assert self.keeper.stdout.readline() == "\n"
        self.ip("link set lo up")

    def start(self, *command, **options):
        variables = os.environ | {"KINTAG_CACHE": str(self.folder / "cache")}
        inside = ["nsenter", "--target", str(self.keeper.pid), "--net", *map(str, command)]
        return self._own(inside, cwd=self.folder, env=variables, **options)

    def ip(self, arguments):
        assert self.start("ip", *arguments.split()).wait() == 0

    def dask(self, *arguments):
        options = ["--host", self.address, "--no-dashboard"]
        return self.start(sys.executable, "-m", "dask", *arguments, *options)

    def kintag(self, *arguments):
        return self.start(sys.executable, "-m", "kintag", *arguments, stdout=PIPE, stderr=PIPE)

    def photos_encoded(self):
        return FeatureCache.in_folder(self.folder / "cache").counts().get("siglip2", 0)

    def _own(self, command, stdin=None, stdout=None, **options):
        process = subprocess.Popen(command, stdin=stdin, stdout=stdout, text=True, **options)
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process


@pytest.fixture
def hosts(tmp_path, need_program, need_module):
    """Four hosts on one network."""
    if sys.platform != "linux" or os.geteuid() != 0:
        pytest.skip("needs Linux and root")
    need_module("distributed")
    need_program("ip")
    if subprocess.run([need_program("unshare"), "--net", "true"]).returncode:
        pytest.skip("this machine refuses network namespaces")
    with ExitStack() as stack:
        switch = Host(tmp_path / "switch", stack)
        switch.ip("link add bridge0 up type bridge")
        joined = []
        for number in range(1, 5):
            host = Host(tmp_path / f"host{number}", stack)
            host.address = f"192.0.2.{number}"
            switch.ip(f"link add port{number} type veth peer name eth0 netns {host.keeper.pid}")
            switch.ip(f"link set port{number} master bridge0 up")
            host.ip(f"address add {host.address}/24 dev eth0")
            host.ip("link set eth0 up")
            joined.append(host)
        yield joined


def wait_for_workers(host, count):
    client = f"distributed.Client({SCHEDULER!r}, timeout=120)"
    program = f"import distributed; {client}.wait_for_workers({count}, timeout=120)"
    assert host.start(sys.executable, "-c", program).wait() == 0


def test_a_cluster_that_loses_a_worker_gives_the_output_of_a_local_run(
    data, hosts, run, monkeypatch
):
    head, caller, survivor, victim = hosts
    head.dask("scheduler")
    worker = ["worker", SCHEDULER, "--nthreads", "1", "--no-nanny"]
    survivor.dask(*worker)
    doomed = victim.dask(*worker)

    monkeypatch.chdir(caller.folder)
    draw_collection(Path("tagged.csv"), Path("tagged"), range(24))
    draw_collection(Path("new.csv"), Path("new"), range(100, 100 + PHOTOS))
    Path("new/0150-broken.jpg").write_text("text")
    train = ["train", "tagged.csv", "--features", "best", "--words", "cloud", "--device", "cpu"]
    assert run(*train, "-o", "local.kintag").status == 0
    annotate = ["annotate", "local.kintag", "new", "--format", "jsonl", "--device", "cpu"]
    local = run(*annotate)
    assert len(local.out.splitlines()) == PHOTOS + 1

    wait_for_workers(caller, 2)
    training = caller.kintag(*train, "-o", "cluster.kintag", "--scheduler", SCHEDULER)
    _, complaints = training.communicate()
    assert training.returncode == 0, complaints
    assert Path("cluster.kintag").read_bytes() == Path("local.kintag").read_bytes()

    in_training = victim.photos_encoded()
    annotating = caller.kintag(*annotate, "--scheduler", SCHEDULER)
    lines = []
    while victim.photos_encoded() == in_training:
        lines.append(annotating.stdout.readline())
        assert lines[-1], "the run ended before the second worker had done anything"
    doomed.kill()
    encoded_by_then = victim.photos_encoded() + survivor.photos_encoded()
    lines += annotating.stdout

    assert ("".join(lines), annotating.wait()) == (local.out, local.status)
    assert "Traceback" not in annotating.stderr.read()
    assert encoded_by_then < 24 + PHOTOS
    assert caller.photos_encoded() == 0
