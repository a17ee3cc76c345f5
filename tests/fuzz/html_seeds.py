SEEDS = [
    '<!DOCTYPE html><meta charset="utf-8"><a href="../a-1&#x2B;cpu.whl#sha256=ab" data-yanked>a</a><br>',
    "\ufeff<A HREF=café data-requires-python='&gt;=3.9'><!-- <a> --><script><a></script></html><a/>",
]


def make(folder):
    for number, seed in enumerate(SEEDS):
        (folder / str(number)).write_bytes(seed.encode())
