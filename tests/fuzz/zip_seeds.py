import zipfile

TEXT = "".join(f"{n * n % 977} " for n in range(1500))


def make(folder):
    for name, method, level in [("stored", 0, None), ("level0", 8, 0), ("level1", 8, 1), ("level9", 8, 9)]:
        with zipfile.ZipFile(folder / name, "w", method, compresslevel=level) as archive:
            archive.writestr("a/é.txt", TEXT if level else "text")
            archive.writestr("b/", "")
            with archive.open("c", "w", force_zip64=True) as member:
                member.write(bytes(100_000 if level == 9 else 10))
    # Lowering zipfile's limits makes it write every ZIP64 record for a tiny archive.
    limits = zipfile.ZIP64_LIMIT, zipfile.ZIP_FILECOUNT_LIMIT
    zipfile.ZIP64_LIMIT = zipfile.ZIP_FILECOUNT_LIMIT = 1
    with zipfile.ZipFile(folder / "zip64", "w", 8) as archive:
        for name in "ab":
            archive.writestr(name, "some text")
    zipfile.ZIP64_LIMIT, zipfile.ZIP_FILECOUNT_LIMIT = limits
