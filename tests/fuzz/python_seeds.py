SEEDS = [
    'from .. import (a as b,\n  c)  # import d\n"""import e"""\nx = importlib.import_module(".f", __package__)\n',
    "try:\n\timport a.b; import \\\n c\nexcept ImportError:\n\traise\nif x: from d import *\nclass E: ...\n'",
]


def make(folder):
    for number, seed in enumerate(SEEDS):
        (folder / str(number)).write_text(seed)
