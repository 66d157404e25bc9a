"""A kopf operator that keeps a bucket for each Backup. A ConfigMap stands for the bucket."""

from typing import Any

import kopf
import pykube  # type: ignore[import-untyped]

api = pykube.HTTPClient(pykube.KubeConfig.from_env())


def bucket(name: str) -> Any:
    return pykube.ConfigMap(api, {"metadata": {"name": name, "namespace": "cloud"}})


@kopf.on.startup()
def configure(settings: kopf.OperatorSettings, **_: Any) -> None:
    settings.persistence.finalizer = "example.com/bucket"


@kopf.on.create("backups", backoff=1)
def create(name: str, **_: Any) -> None:
    if not bucket(name).exists():
        bucket(name).create()


@kopf.on.delete("backups", backoff=1)
def delete(name: str, **_: Any) -> None:
    bucket(name).delete()
