SEEDS = [
    '<?xml version="1.0"?><List xmlns="urn:x"><Contents><Key>a&amp;&#x2B;<![CDATA[<b>]]></Key></Contents></List>',
    "<Contents><LastModified>2026-12-25T08:00:00.000+01:00</LastModified></Contents>",
    '<!DOCTYPE a [<!ENTITY e "text">]><a><Key>&e;</Key></a>',
]


def make(folder):
    for number, seed in enumerate(SEEDS):
        (folder / str(number)).write_bytes(seed.encode())
