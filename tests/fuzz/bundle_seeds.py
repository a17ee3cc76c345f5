from support.device import hip_bundle
from support.device_samples import as_version_3


def make(folder):
    compressed = hip_bundle("gfx908 gfx90a:xnack+", compressed=True)
    (folder / "plain").write_bytes(hip_bundle("gfx908"))
    (folder / "compressed").write_bytes(compressed)
    (folder / "version-3").write_bytes(as_version_3(compressed))
