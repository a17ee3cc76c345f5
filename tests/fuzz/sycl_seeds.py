from support.device_samples import SPIRV, sycl_archive, sycl_section, zstd


def make(folder):
    images = [SPIRV, sycl_archive("64.12.60.7", "generic_ir")]
    (folder / "plain").write_bytes(sycl_section(images))
    (folder / "compressed").write_bytes(sycl_section(map(zstd, images)))
