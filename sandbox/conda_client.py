"""A script: `install PACKAGE PREFIX CACHE` or `clone SOURCE PREFIX CACHE`. No package's own scripts are run."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Client, Config, Gateway, PrefixRecord, VirtualPackage, install, solve


async def main(action: str, source: str, prefix: str, cache: str) -> None:
    # The user's own mirrors, proxies and certificates, from rattler's shared settings.
    client = Client.from_config(Config.load_from_default_locations("rattler"))
    if action == "clone":
        records: list = [PrefixRecord.from_path(path) for path in Path(source, "conda-meta").glob("*.json")]
    else:
        gateway = Gateway(Path(cache, "repodata"), client=client)
        records = await solve(["conda-forge"], [source], gateway, virtual_packages=VirtualPackage.detect())
    await install(
        records, prefix, Path(cache, "packages"), execute_link_scripts=False, show_progress=False, client=client
    )


if __name__ == "__main__":
    try:
        asyncio.run(main(*sys.argv[1:]))
    except Exception as error:  # rattler's errors share no base class.
        sys.exit(str(error))
    # Its threads can crash an interpreter that is shutting down.
    os._exit(0)
