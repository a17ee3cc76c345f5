import shutil

from support.device import cuda_object, hip_bundle, section, with_sections
from support.device_samples import ASCEND_OBJECT


def make(folder):
    work = folder / "work"
    cuda = cuda_object("sm_90a compute_80")
    fatbin, bundle = section(cuda, ".nv_fatbin"), hip_bundle("gfx908")
    wrapper = bytes.fromhex("b1436246 02000000") + bytes(16)
    linked = {".nv_fatbin": fatbin, "__nv_relfatbin": fatbin, ".nvFatBinSegment": wrapper, ".loose": fatbin}
    shutil.copy(with_sections(work / "linked.so", linked), folder)
    shutil.copy(with_sections(work / "both.dll", {".nv_fatb": fatbin, ".hip_fat": bundle}), folder)
    shutil.copy(cuda, folder)
    shutil.rmtree(work)
    (folder / "bare.fatbin").write_bytes(fatbin)
    (folder / "ascend.o").write_bytes(ASCEND_OBJECT)
    (folder / "hip.co").write_bytes(bundle[bundle.index(b"\x7fELF") :])
    plain = section(cuda_object("sm_90a compute_80", storage="plain"), ".nv_fatbin")
    (folder / "bare.cubin").write_bytes(plain[plain.index(b"\x7fELF") :])
