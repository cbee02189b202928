"""GigE Vision uses a fixed port and broadcasts, so it runs in a network namespace with only `lo`."""

# The command to run follows.
ISOLATED = ["unshare", "-rn", "sh", "-c", 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"', "sh"]
