from support.device_samples import ASCEND_OBJECT, ascend_section


def make(folder):
    (folder / "two").write_bytes(ascend_section([ASCEND_OBJECT, ASCEND_OBJECT]))
