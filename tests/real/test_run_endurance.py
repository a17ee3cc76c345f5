"""The trials of tests/e2e/test_run_stress.py at full size: a hundred kills, a gigabyte of log, and disks that fill."""

from support.stress import fail_amid_noise, in_own_mounts, kill_at_seeded_points, run_on_a_full_disk


def test_a_run_survives_being_killed_anywhere(tmp_path):
    kill_at_seeded_points(tmp_path, 100)


def test_a_build_that_prints_a_gigabyte_still_shows_its_error(tmp_path):
    assert fail_amid_noise(tmp_path, 10**9) < 100_000_000


def test_a_disk_that_fills_anywhere_ends_in_an_error_and_the_next_run_succeeds(tmp_path):
    rooms = [f"{size}k" for size in (0, 8, 24, 48, *range(80, 800, 48))]
    rooms += [f"{count} files" for count in (0, 3, 8, *range(16, 200, 20))]
    codes = in_own_mounts(run_on_a_full_disk, tmp_path, *rooms, "20000k").split()
    assert codes[0] == "1" and codes[-1] == "0"
