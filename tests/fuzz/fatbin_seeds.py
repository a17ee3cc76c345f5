from support.device import STORAGE, cuda_object, section


def make(folder):
    for storage in STORAGE:
        (folder / storage).write_bytes(section(cuda_object("sm_90a compute_80", storage=storage), ".nv_fatbin"))
