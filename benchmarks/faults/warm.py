"""What every fork inherits: the service's modules and loaded kernels, but no database, socket or thread."""

import gc
import importlib
import pkgutil

from specsort.api import routes
from specsort_models.model import loads
from specsort_models.training import train
from tests.serving import fruit

for name in ["specsort.api.server", "specsort.cli", "sqlalchemy.dialects.postgresql.psycopg"]:
    importlib.import_module(name)
for module in pkgutil.iter_modules(routes.__path__):
    importlib.import_module(f"{routes.__name__}.{module.name}")
loads(train(fruit(), "pca-lda").to_bytes())
gc.freeze()
