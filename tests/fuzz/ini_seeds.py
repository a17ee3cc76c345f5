SEEDS = [
    "[global]\n  index-url = https://a.invalid\n  find-links:\n    /a\n\n    # note\n    /b\n",
    "\ufeff[DEFAULT]\r\nRegion=x\r[profile ci] ; note\ns3 =\n\taddressing_style = path\nword\n",
]


def make(folder):
    for number, seed in enumerate(SEEDS):
        (folder / str(number)).write_bytes(seed.encode())
