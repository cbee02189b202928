"""One module per kind of head. A model file names its head by the module, so never rename one."""

import pkgutil
from importlib import import_module

from specsort_models.errors import ModelFileError
from specsort_models.runtime.head import Head


def head_of_kind(kind: str) -> type[Head]:
    if kind not in {module.name for module in pkgutil.iter_modules(__path__)}:
        raise ModelFileError(
            f"The model needs the method {kind!r}, which this specsort lacks. Upgrade specsort."
        )
    members = vars(import_module(f"{__name__}.{kind}")).values()
    return next(m for m in members if isinstance(m, type) and issubclass(m, Head) and m.kind() == kind)
