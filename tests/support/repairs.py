"""Running `repair`, with what must hold after any run of it."""

import shutil

from support.programs import wheelyard
from support.wheels import assert_record_is_right, only_wheel


def checked_repair(wheel, *flags, **options):
    """A failure leaves nothing; a success leaves `result.wheel`, whose RECORD is right."""
    out = wheel.parent / "out"
    shutil.rmtree(out, ignore_errors=True)
    result = wheelyard("repair", wheel, "-w", out, *flags, **options)
    if result.returncode != 0:
        assert not out.exists()
        return result
    result.wheel = only_wheel(out)
    assert_record_is_right(result.wheel)
    return result
