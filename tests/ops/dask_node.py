"""A Dask scheduler or, given its address, a worker: on loopback, and without an HTTP server."""

import asyncio
import gc
import sys

import distributed
from distributed.node import ServerNode


async def main(scheduler=None):
    # Dask has no option for it: without a dashboard it still serves its status.
    ServerNode.start_http_server = lambda *_, **__: None
    local = {"host": "127.0.0.1", "port": 0, "dashboard": False}
    node = distributed.Worker(scheduler, nthreads=1, **local) if scheduler else distributed.Scheduler(**local)
    async with node:
        print(node.address, flush=True)
        await node.finished()


if __name__ == "__main__":
    gc.set_threshold(50_000)  # the imports make many objects that stay
    asyncio.run(main(*sys.argv[1:]))
