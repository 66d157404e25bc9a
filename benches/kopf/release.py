"""The least that a kopf operator does to release what finalizer-sweep releases."""

from typing import Any

import kopf


@kopf.on.startup()
def configure(settings: kopf.OperatorSettings, **_: Any) -> None:
    settings.persistence.finalizer = "kubermatic.k8c.io/mla"
    settings.posting.enabled = False


@kopf.on.delete("userprojectbindings")
async def release(**_: Any) -> None:
    pass
