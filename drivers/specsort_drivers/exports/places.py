"""Where folders really are: behind links, and on shares that come and go."""

import os
from pathlib import Path


def leads_elsewhere(link: Path, root: Path) -> bool:
    """Whether a link below the root leads neither into the root, nor to a folder that it lies in."""
    target = link.resolve()
    above = (folder.resolve() for folder in link.parents if folder.is_relative_to(root))
    return not target.is_relative_to(root.resolve()) and not any(
        folder.is_relative_to(target) for folder in above
    )


def volume_of(folder: Path) -> str:
    """Text that changes when a share is unmounted from under the folder, and not at a reboot."""
    real = folder.resolve()
    mount = next((each for each in (real, *real.parents) if os.path.ismount(each)), real.anchor)
    return f"{real.stat().st_ino} {os.fsencode(mount).decode(errors='backslashreplace')}"
