"""Puts libstdc++, which RE2's wheel links to, into a folder. For a base image that has neither it nor apt."""

import asyncio
import shutil
import sys
import tempfile
from pathlib import Path

import rattler


async def fetch(folder):
    host = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["libstdcxx 14.*"], virtual_packages=host)
    with tempfile.TemporaryDirectory() as prefix:
        await rattler.install(records, target_prefix=prefix, show_progress=False)
        shutil.copy(Path(prefix, "lib", "libstdc++.so.6"), folder)


if __name__ == "__main__":
    asyncio.run(fetch(sys.argv[1]))
